package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/test/testbed"
)

const composeFolder = config + "compose/"

type composeFile struct {
	Services map[string]composeService
	Secrets  map[string]struct{ File string }
}

type composeService struct {
	Build                                 string
	Entrypoint, Command, Secrets, Volumes []string
	Environment                           map[string]string
	Healthcheck                           struct{ Test []string }
}

func readCompose(t *testing.T) (file composeFile) {
	require.NoError(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, composeFolder+"compose.yaml")), &file))
	return file
}

// mount returns a folder with the secrets and volumes of a service, at their paths in the container.
func (f composeFile) mount(t *testing.T, service composeService) (root string) {
	root = testbed.TempDir(t)
	for _, name := range service.Secrets {
		write(t, root+"/run/secrets/"+name, testbed.ReadFile(t, composeFolder+f.Secrets[name].File))
	}
	for _, volume := range service.Volumes {
		parts := strings.Split(volume, ":")
		from, to := parts[0], root+parts[1]
		switch {
		case !strings.HasPrefix(from, "./"):
			require.NoError(t, os.MkdirAll(to, 0o700))
		case filepath.Ext(from) == "":
			require.NoError(t, os.CopyFS(to, os.DirFS(composeFolder+from)))
		default:
			write(t, to, testbed.ReadFile(t, composeFolder+from))
		}
	}
	return root
}

// startMySQL does what the entry point of MySQL's image does.
func (f composeFile) startMySQL(t *testing.T) *testbed.MySQL {
	service := f.Services["mysql"]
	root, flags := f.mount(t, service), service.Command
	if testbed.AnyMySQL == testbed.MariaDB {
		flags = nil // MariaDB has no options for GTIDs
	}
	source := testbed.StartMySQL(t, testbed.AnyMySQL, flags...)
	source.Exec(t, "", fmt.Sprintf("DROP USER %s; CREATE USER %s IDENTIFIED BY '%s'", testbed.User,
		service.Environment["MYSQL_USER"], strings.TrimSpace(testbed.ReadFile(t, root+service.Environment["MYSQL_PASSWORD_FILE"]))))
	source.Exec(t, "", testbed.ReadFile(t, root+"/docker-entrypoint-initdb.d/shop.sql"))
	return source
}

func TestTheComposeServiceRunsItsPolicy(t *testing.T) {
	file := readCompose(t)
	service := file.Services["unstale"]
	source, cache, root, listen := file.startMySQL(t), testbed.StartRedis(t), file.mount(t, service), testbed.FreeAddress(t)
	outside := func(words ...string) (changed []string) {
		for _, word := range words {
			if strings.HasPrefix(word, "/") {
				word = root + word
			} else if strings.HasSuffix(word, ":8080") {
				word = listen
			}
			changed = append(changed, word)
		}
		return changed
	}
	var env []string
	for name, value := range service.Environment {
		env = append(env, name+"="+outside(value)[0])
	}
	require.Contains(t, service.Volumes, "./policy:/policy:ro", "a mounted file would hide an edit that replaces it")
	policyFile := root + "/policy/shop.yaml"
	write(t, policyFile, strings.NewReplacer("mysql:3306", source.Address, "redis:6379", cache.Address).Replace(testbed.ReadFile(t, policyFile)))

	start(t, outside(service.Command...), env, outside(service.Healthcheck.Test[2:]...))
	requireDeletesBeforeAndAfterAnEdit(t, source, cache, policyFile)
	require.FileExists(t, root+"/state/shop.state")
}

func TestTheComposeFileFitsTheImage(t *testing.T) {
	services := readCompose(t).Services
	unstale, owner := services["unstale"], services["state-owner"]
	dockerfile := testbed.ReadFile(t, filepath.Join(composeFolder, unstale.Build, "Dockerfile"))
	require.Contains(t, dockerfile, fmt.Sprintf("ENTRYPOINT [%q]\n", unstale.Healthcheck.Test[1]))
	require.Contains(t, dockerfile, "USER "+owner.Entrypoint[1]+"\n")
	require.Equal(t, []string{"state:" + owner.Entrypoint[2]}, owner.Volumes)
	require.Subset(t, unstale.Volumes, owner.Volumes)
}
