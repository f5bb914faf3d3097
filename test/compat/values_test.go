package compat

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

// valuesIn lists each value of a JSON or YAML document, as path = value.
func valuesIn(t *testing.T, document string) facts {
	t.Helper()
	return flatten("", decode[any](t, document))
}

func flatten(path string, value any) (found facts) {
	switch value := value.(type) {
	case map[string]any:
		found = facts{path + " is an object"}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, flatten(path+"."+name, value[name])...)
		}
	case []any:
		found = facts{path + " is a list"}
		for i, item := range value {
			found = append(found, flatten(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	default:
		found = facts{fmt.Sprintf("%s = %#v", path, value)}
	}
	return found
}

// assertHolds fails unless today's document has every value of the released one, in the same place.
func assertHolds(t *testing.T, released, today string) {
	t.Helper()
	assertNoneLost(t, valuesIn(t, released).lostIn(valuesIn(t, today)))
}

func TestValuesAreCompared(t *testing.T) {
	testEdits(t, `{"image": {"tag": "1"}, "workers": {}, "ports": [80, 443]}`, []edit{
		{"a new field", `"workers": {}`, `"workers": {"replicas": 1}`, ""},
		{"a removed field", `"workers": {}, `, ``, ".workers is an object"},
		{"a removed item", `, 443`, ``, ".ports[1] = 443"},
		{"another value", `"1"`, `"2"`, `.image.tag = "1"`},
		{"another type", `"1"`, `1`, `.image.tag = "1"`},
	}, func(t *testing.T, before, after string) []string {
		return valuesIn(t, before).lostIn(valuesIn(t, after))
	})
}
