package policyfile

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// usualKeys are the keys of Secrets that are read though no field names them.
var usualKeys = []string{"username", "password", "host", "port", "token", "ca.crt", "tls.crt", "tls.key"}

// store implements credentials.Store. A key of a Secret comes from the environment if that has it, and else from the file.
type store struct {
	holder

	// keys are those that the policy may read from any of its Secrets.
	keys []string
}

func newStore(beside holder, object map[string]any) store {
	return store{beside, append(keysNamedIn(object["spec"]), usualKeys...)}
}

// keysNamedIn finds key, passwordKey and the like, in each reference to a Secret.
func keysNamedIn(value any) (keys []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			keys = append(keys, keysNamedIn(item)...)
		}
	case map[string]any:
		for name, inner := range value {
			if key, isText := inner.(string); isText && strings.HasSuffix(strings.ToLower(name), "key") {
				keys = append(keys, key)
			} else if name != "rules" {
				keys = append(keys, keysNamedIn(inner)...)
			}
		}
	}
	return keys
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// Variable names the environment variable that can hold a key of a Secret. With _FILE added, it holds the path of a file.
func Variable(secret, key string) string {
	return "UNSTALE_SECRET_" + notInVariable.ReplaceAllString(strings.ToUpper(secret+"_"+key), "_")
}

func (s store) Secret(name string) (map[string][]byte, error) {
	inFile, found := s.current().Secrets[name]
	data := map[string][]byte{}
	maps.Copy(data, inFile)
	for _, key := range s.keys {
		value, set, err := fromEnvironment(Variable(name, key))
		if err != nil {
			return nil, err
		}
		if set {
			data[key], found = value, true
		}
	}
	if !found {
		return nil, problem.Stalled(v1alpha1.ReasonSecretMissing, "Secret %q is missing; add it to the policy file as another YAML document, "+
			"or set a variable for each of its keys, such as %s, or %[2]s_FILE with the path of a file", name, Variable(name, "password"))
	}
	return data, nil
}

// fromEnvironment takes an empty variable for an unset one, as Compose and systemd make it of a name that they do not know.
func fromEnvironment(variable string) (value []byte, set bool, err error) {
	text, path := os.Getenv(variable), os.Getenv(variable+"_FILE")
	switch {
	case path == "":
		return []byte(text), text != "", nil
	case text != "":
		return nil, false, problem.Stalled(v1alpha1.ReasonSecretInvalid, "both %s and %[1]s_FILE are set; unset one", variable)
	}
	if value, err = readBounded(path); err == nil {
		value, err = decodeText(value)
	}
	if err != nil {
		// The path is left out, since somebody may have put the password in its place.
		return nil, false, problem.Stalled(v1alpha1.ReasonSecretMissing, "the file in %s_FILE cannot be read: %s; give the path of a file that this user may read",
			variable, strings.ReplaceAll(err.Error(), path, "the path"))
	}
	return bytes.TrimRight(value, "\r\n"), true, nil
}

func (s store) ConfigMap(name string) (map[string][]byte, error) { return s.current().ConfigMap(name) }

// RestrictsSecrets is false: whoever runs the policy also gives it its Secrets.
func (store) RestrictsSecrets() bool { return false }

// InFile returns those of the named Secrets and ConfigMaps that stand in a policy's file, without what the environment adds.
func InFile(p *policy.Policy, secrets, configMaps []string) credentials.Memory {
	content := p.Surroundings.(surroundings).current()
	only := func(objects map[string]map[string][]byte, names []string) map[string]map[string][]byte {
		kept := maps.Clone(objects)
		maps.DeleteFunc(kept, func(name string, _ map[string][]byte) bool { return !slices.Contains(names, name) })
		return kept
	}
	return credentials.Memory{Secrets: only(content.Secrets, secrets), ConfigMaps: only(content.ConfigMaps, configMaps)}
}
