package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const config = "../../config"

func compile(t *testing.T, kind string) *jsonschema.Schema {
	compiled, err := jsonschema.NewCompiler().Compile(filepath.Join(config, "schema", strings.ToLower(kind)+"_v1alpha1.json"))
	require.NoError(t, err)
	return compiled
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func parse(t *testing.T, document string) (object map[string]any) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object))
	return object
}

func TestEachSamplePasses(t *testing.T) {
	samples, err := filepath.Glob(config + "/samples/*.yaml")
	require.NoError(t, err)
	kinds := map[any]bool{}
	for _, sample := range append(samples, config+"/compose/policy/shop.yaml") {
		for document := range strings.SplitSeq(read(t, sample), "\n---\n") {
			object := parse(t, document)
			kinds[object["kind"]] = true
			require.NoError(t, compile(t, object["kind"].(string)).Validate(object), sample)
		}
	}
	require.Len(t, kinds, 2)
}

func TestAnEditedPolicyIsJudged(t *testing.T) {
	policies, sample := compile(t, "CacheConsistencyPolicy"), read(t, config+"/samples/shop.yaml")
	for name, edit := range map[string]struct{ old, new, refusedAt string }{
		"a mistyped field":           {"spec:", "spec:\n  dryrun: true", "dryrun"},
		"a mistyped field in a list": {"table:", "tabel:", "tabel"},
		"a mistyped top-level field": {"spec:", "sepc: {}\nspec:", "sepc"},
		"a text for a list":          {"[redis.shop.svc:6379]", "redis.shop.svc:6379", "/addresses"},
		"an unknown choice":          {"    redis:", "    redis:\n      mode: cluster", "/mode"},
		"a missing field":            {"- name: product\n    table:", "- table:", "missing property 'name'"},
		"another version":            {"v1alpha1", "v1", "/apiVersion"},
		"another kind":               {"CacheConsistencyPolicy", "SharedSource", "/kind"},
		"any metadata":               {"metadata:", "metadata:\n  labels: {team: shop}", ""},
		"a number or a text":         {"    table:", "    each: [{name: page, values: [1, two]}]\n    table:", ""},
		"neither number nor text":    {"    table:", "    each: [{name: page, values: [true]}]\n    table:", "/values/0"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Contains(t, sample, edit.old)
			err := policies.Validate(parse(t, strings.Replace(sample, edit.old, edit.new, 1)))
			if edit.refusedAt == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, edit.refusedAt)
			}
		})
	}
}

func TestAnEditorCanDescribeAField(t *testing.T) {
	require.NotEmpty(t, compile(t, "SharedSource").Properties["spec"].Properties["grants"].Description)
}
