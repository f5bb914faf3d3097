// Package manual tests the manual: that its commands give the output shown, and that its links lead somewhere.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/manual"
	"github.com/unstale/unstale/test/testbed/sandbox"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const docs = "../../docs"

// runElsewhere has the pages whose commands need more than the sandbox, and the tests that run them.
var runElsewhere = map[string]string{
	"start/cluster.md":  "../e2e/tutorial_test.go",
	"guides/install.md": "../install/guide_test.go",
}

func pages(t *testing.T) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(docs), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestEachPageGivesTheOutputThatItShows(t *testing.T) {
	for _, page := range pages(t) {
		if test, found := runElsewhere[page]; found {
			source, err := os.ReadFile(test)
			require.NoError(t, err)
			require.Contains(t, string(source), "docs/"+page)
			continue
		}
		blocks := manual.Blocks(t, filepath.Join(docs, page))
		has := func(language string) bool {
			return slices.ContainsFunc(blocks, func(b manual.Block) bool { return b.Language == language })
		}
		if strings.HasPrefix(page, "start/") || strings.HasPrefix(page, "guides/") {
			require.False(t, has("sh") || has("bash") || has("shell"), "%s has commands that no test runs; put them in a console block", page)
		}
		if has("console") {
			t.Run(strings.ReplaceAll(page, "/", "_"), func(t *testing.T) {
				t.Parallel()
				follow(t, blocks)
			})
		}
	}
}

func follow(t *testing.T, blocks []manual.Block) {
	box := sandbox.Start(t, testbed.AnyMySQL, testbed.AnyRedis)
	shell := manual.StartShell(t, box.Dir, box.Env)
	shell.Real, shell.Shown = box.Real, box.Shown
	for _, block := range blocks {
		action, name, _ := strings.Cut(block.Option, "=")
		path, text := filepath.Join(box.Dir, name), []byte(box.Real(block.Text))
		switch {
		case block.Language == "console":
			shell.Follow(block)
		case action == "file":
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, text, 0o600))
		case action == "edit":
			edit(t, path, text)
		default:
			require.Empty(t, block.Option)
		}
	}
}

// edit puts the fields of a fragment into a YAML file. A list replaces the file's.
func edit(t *testing.T, path string, fragment []byte) {
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	document, err := yaml.YAMLToJSON(before)
	require.NoError(t, err)
	patch, err := yaml.YAMLToJSON(fragment)
	require.NoError(t, err)
	merged, err := jsonpatch.MergePatch(document, patch)
	require.NoError(t, err)
	after, err := yaml.JSONToYAML(merged)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, after, 0o600))
}
