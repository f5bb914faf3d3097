package initpolicy

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

//go:embed policy.yaml.tmpl
var policyText string

var policyTemplate = template.Must(template.New("policy").Funcs(template.FuncMap{
	"quote": strconv.Quote, "join": strings.Join,
	"literal": func(text string) string { return "|\n      " + strings.ReplaceAll(text, "\n", "\n      ") },
	"nested": func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return "    " + strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n    "), err
	},
}).Parse(policyText))

// File returns a commented policy file, with the name and the servers of base, and the given Secrets and ConfigMaps.
func (p *Proposal) File(base *v1alpha1.CacheConsistencyPolicy, objects credentials.Memory) (string, error) {
	target := base.Spec.Target.DeepCopy()
	for _, glob := range p.Protect {
		if !slices.Contains(target.Redis.Protect, glob) {
			target.Redis.Protect = append(target.Redis.Protect, glob)
		}
	}
	var file strings.Builder
	err := policyTemplate.Execute(&file, map[string]any{
		"APIVersion": v1alpha1.GroupVersion.String(), "Kind": v1alpha1.Kind, "Base": base, "Target": target, "Proposal": p,
		"HasSecrets": len(objects.Secrets) > 0,
	})
	if err != nil {
		return "", err
	}
	for _, kind := range []struct {
		name, plainField, encodedField string
		objects                        map[string]map[string][]byte
	}{{"Secret", "stringData", "data", objects.Secrets}, {"ConfigMap", "data", "binaryData", objects.ConfigMaps}} {
		for _, name := range slices.Sorted(maps.Keys(kind.objects)) {
			metadata := map[string]string{"name": name}
			if base.Namespace != "" {
				metadata["namespace"] = base.Namespace
			}
			object := map[string]any{"apiVersion": "v1", "kind": kind.name, "metadata": metadata}
			if plain, ok := asText(kind.objects[name]); ok {
				object[kind.plainField] = plain
			} else {
				object[kind.encodedField] = kind.objects[name]
			}
			text, err := yaml.Marshal(object)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&file, "---\n%s", text)
		}
	}
	return file.String(), nil
}

func asText(data map[string][]byte) (map[string]string, bool) {
	texts := map[string]string{}
	for key, value := range data {
		if texts[key] = string(value); !utf8.Valid(value) {
			return nil, false
		}
	}
	return texts, true
}
