package cases

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const defaultSetup = "CREATE TABLE item(id INT PRIMARY KEY, sku VARCHAR(20), qty INT); INSERT INTO item VALUES (1,'a',0), (2,'b',0)"

var defaultRules = ruleSet{"item": []any{"item:#{id}", "sku:#{sku}"}}

// fixture is one case. README.md describes its fields.
type fixture struct {
	Setup, Also      string
	Rules, Later     ruleSet
	Steps            []string
	Protect          []string
	Gone, Kept       []string
	On, Exact        []testbed.Flavor
	Alone, MaySweep  bool
	LookBack         *time.Duration
	Flags            []string
	Condition, Cause string

	file string
}

// ruleSet holds, by a rule's name, either its keys or all its fields.
type ruleSet map[string]any

// UnmarshalTOML takes a rule's fields as they are. The API's own type checks them later.
func (s *ruleSet) UnmarshalTOML(value any) error {
	*s, _ = value.(map[string]any)
	return nil
}

func (s ruleSet) compile(t *testing.T, expand *strings.Replacer) []v1alpha1.Rule {
	var rules []v1alpha1.Rule
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fields := s[name]
		if keys, short := fields.([]any); short {
			fields = map[string]any{"keys": keys}
		}
		text, err := json.Marshal(fields)
		require.NoError(t, err)
		rule := v1alpha1.Rule{Name: strings.ToLower(name)}
		require.NoError(t, yaml.UnmarshalStrict([]byte(expand.Replace(string(text))), &rule))
		if rule.TablePattern == "" {
			rule.Table = cmp.Or(rule.Table, name)
		}
		rules = append(rules, rule)
	}
	return rules
}

func readFixtures(t *testing.T) map[string]fixture {
	files, err := filepath.Glob("testdata/*.toml")
	require.NoError(t, err)
	all := map[string]fixture{}
	for _, file := range files {
		var fixtures map[string]fixture
		read, err := toml.DecodeFile(file, &fixtures)
		require.NoError(t, err, file)
		inRules := func(key toml.Key) bool { return len(key) > 2 && key[1] == "rules" }
		require.Empty(t, slices.DeleteFunc(read.Undecoded(), inRules), "%s has unknown fields", file)
		for name, f := range fixtures {
			require.NotContains(t, all, name, "two cases have one name")
			require.NotEmpty(t, slices.Concat(f.Gone, f.Kept), "%s expects nothing", name)
			require.Subset(t, testbed.Flavors, slices.Concat(f.On, f.Exact), "%s names an unknown server", name)
			if f.Setup = cmp.Or(f.Setup, defaultSetup); f.Rules == nil {
				f.Rules = defaultRules
			}
			if f.On == nil {
				f.On = testbed.Flavors
			}
			f.file = filepath.Base(file)
			all[name] = f
		}
	}
	require.NotEmpty(t, all)
	return all
}
