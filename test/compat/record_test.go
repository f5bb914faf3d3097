//go:build record

package compat

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

var commit = flag.String("release", "", "the commit to record, which also names its folder")

// TestRecord replaces a release's folder.
func TestRecord(t *testing.T) {
	require.Regexp(t, `^[0-9a-f]{7,40}$`, *commit, "give -release COMMIT")
	testbed.Need(t, string(testbed.MySQL84))
	r := release(*commit)
	tree, binary := r.tree(t), r.binary(t)
	require.NoError(t, os.RemoveAll(r.path()))
	for _, script := range []string{"schema.sql", "changes.sql"} {
		write(t, r.path(script), testbed.ReadFile(t, "scenario/"+script))
	}
	write(t, tree+"/scenario/client.go", testbed.ReadFile(t, "scenario/client.go"))
	output(t, "go", "build", "-C", tree, "-o", "bin/client", "./scenario/client.go")
	for _, layout := range layouts {
		require.True(t, t.Run(layout, func(t *testing.T) { recordStored(t, newSite(t, r, layout), binary, tree+"/bin/client") }))
	}

	r.writeFacts(t, "go.txt", goNames(t, tree))
	r.writeFacts(t, "commands.txt", commands(t, binary))
	for _, command := range []string{"run", "pods"} {
		t.Run(command, func(t *testing.T) { r.writeFacts(t, command+".txt", exercise(t, r, binary, command)()) })
	}
	for _, name := range []string{"values.yaml", "values.schema.json"} {
		write(t, r.path("surface", name), testbed.ReadFile(t, tree+"/charts/unstale/"+name))
	}
	manifest := decode[any](t, testbed.ReadFile(t, tree+"/config/crd/unstale.dev_cacheconsistencypolicies.yaml"))
	dropDescriptions(manifest)
	write(t, r.path("surface/crd.yaml"), encode(t, manifest))
}

func (r release) writeFacts(t *testing.T, name string, found facts) {
	require.NotEmpty(t, found)
	write(t, r.path("surface", name), strings.Join(slices.Compact(slices.Sorted(slices.Values(found))), "\n")+"\n")
}

// dropDescriptions halves the CRD. Its wording is no promise.
func dropDescriptions(value any) {
	switch value := value.(type) {
	case object:
		if _, isText := value["description"].(string); isText {
			delete(value, "description")
		}
		for _, inner := range value {
			dropDescriptions(inner)
		}
	case []any:
		for _, inner := range value {
			dropDescriptions(inner)
		}
	}
}
