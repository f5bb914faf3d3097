// Package compat holds today's code to what each release offered and stored. It sees the product only as a user does, and
// spells out the names that it relies on. README.md says how a release is recorded.
package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/test/testbed"
)

// checkout is the root of today's source.
const checkout = "../.."

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	testbed.Main(m)
}

// release is a commit, and the name of the folder that was recorded from it.
type release string

func (r release) path(parts ...string) string {
	return filepath.Join("testdata", string(r), filepath.Join(parts...))
}

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	folders, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) { test(t, release(folder.Name())) })
	}
}

// facts describe a surface in lines, such that an addition only adds lines, and a removal or a narrowing loses one.
type facts []string

func (r release) facts(t *testing.T, name string) facts {
	return strings.Split(strings.TrimSpace(testbed.ReadFile(t, r.path("surface", name))), "\n")
}

// lostIn returns the facts that no longer hold.
func (f facts) lostIn(today facts) facts {
	return slices.DeleteFunc(slices.Clone(f), func(fact string) bool { return slices.Contains(today, fact) })
}

func assertNoneLost(t *testing.T, lost []string) {
	t.Helper()
	if len(lost) > 0 {
		assert.Fail(t, "this was released, and is now gone or narrowed", strings.Join(lost, "\n"))
	}
}

// edit is a change to a comparer's input, with what the comparer must then report. It must report nothing for an addition.
type edit struct{ name, from, to, reported string }

func testEdits(t *testing.T, original string, edits []edit, compare func(t *testing.T, before, after string) []string) {
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			require.Contains(t, original, e.from)
			lost := compare(t, original, strings.Replace(original, e.from, e.to, 1))
			if e.reported == "" {
				assert.Empty(t, lost)
			} else {
				assert.Contains(t, strings.Join(lost, "\n"), e.reported)
			}
		})
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// decode reads JSON or YAML.
func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func encodeJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.MarshalIndent(value, "", "  ")
	require.NoError(t, err)
	return string(text) + "\n"
}

// output runs a program that must succeed.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.Command(program, args...)
	command.Stderr = &complaints
	text, err := command.Output()
	require.NoError(t, err, "%s %s: %s", program, args, &complaints)
	return string(text)
}
