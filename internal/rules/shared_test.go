package rules_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
)

// A rule must get the most that any rule has which a chain of shared keys links to it, and no more.
func TestLeasesAndCopiesAreSharedInAnyOrder(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		given := make([]v1alpha1.Rule, 8)
		for i := range given {
			given[i] = keys(fmt.Sprintf("k%d:#{id}", random.IntN(12)), fmt.Sprintf("k%d:#{id}", random.IntN(12)))
			given[i].Leases, given[i].Copies = random.IntN(6) == 0, max(random.Int32N(16)-12, 0)
		}
		for i, rule := range compiled(t, given...).Rules() {
			var leases bool
			var copies int32
			for linked := []int{i}; linked != nil; {
				last := given[linked[len(linked)-1]]
				leases, copies = leases || last.Leases, max(copies, last.Copies)
				linked = withNextLinked(given, linked)
			}
			require.Equal(t, []any{leases, copies}, []any{rule.Leases, rule.Copies}, "seed %d, rule %d", seed, i)
		}
	}
}

// withNextLinked adds a rule that shares a key with one of linked, or returns nil.
func withNextLinked(given []v1alpha1.Rule, linked []int) []int {
	for i, rule := range given {
		for _, j := range linked {
			if !slices.Contains(linked, i) && slices.ContainsFunc(rule.Keys, func(key string) bool { return slices.Contains(given[j].Keys, key) }) {
				return append(linked, i)
			}
		}
	}
	return nil
}

func TestSharing(t *testing.T) {
	field := func(name string) v1alpha1.Rule {
		return doing(v1alpha1.Effect{DeleteField: &v1alpha1.DeleteField{Key: "h:#{id}", Field: name}})
	}
	prefix := doing(v1alpha1.Effect{DeletePrefix: &v1alpha1.DeletePrefix{Prefix: "user:#{id}:"}})
	tagged := doing(v1alpha1.Effect{DeleteTagged: &v1alpha1.DeleteTagged{Key: "tag:#{id}", Members: "pa[f-h]e:*"}})
	publish := doing(v1alpha1.Effect{Publish: &v1alpha1.Publish{Channel: "news", Message: "#{id}"}})
	lookup := v1alpha1.Rule{Lookups: []v1alpha1.Lookup{{Table: "item", Match: map[string]string{"id": "qty"}, Keys: []string{"item:#{id}"}}}}
	for i, c := range []struct {
		a, b  v1alpha1.Rule
		share bool
	}{
		{keys("item:#{id}"), keys("x", "item:#{qty}"), true},
		{keys("item:#{id}"), keys("item:7"), true},
		{keys("item:#{id}"), keys("#{'item:' + string(qty)}"), true},
		{keys("item:#{sku}"), keys("item:#{id}:x"), true},
		{keys("#{sku}:a"), keys("b:#{sku}"), true},
		{keys("item:#{id}"), v1alpha1.Rule{Table: "unknown", Keys: []string{"item:#{id}"}}, true},
		{keys("item:all"), v1alpha1.Rule{Table: "unknown", Keys: []string{"item:#{id}"}}, true},
		{keys("item:#{id}"), lookup, true},
		{field("a"), field("b"), true},
		{field("a"), keys("h:#{qty}"), true},
		{prefix, keys("user:#{id}:cart"), true},
		{tagged, keys("page:#{id}"), true},
		{doing(raising("gen")), doing(raising("gen")), true},
		{keys("item:#{id}"), keys("user:#{id}"), false},
		{keys("item:#{id}"), keys("item:#{id}:x", "item:all"), false},
		{keys("#{id}:a:#{sku}"), keys("#{id}:b:#{sku}"), false},
		{keys("#{jdkString('a:' + string(id))}"), keys("#{jdkString('b:' + string(id))}"), false},
		{prefix, keys("user:#{id}"), false},
		{tagged, keys("pane:#{id}"), false},
		{publish, publish, false},
		{lookup, keys("7"), false},
	} {
		want := map[bool][][]int{true: {{0, 1}, {0, 1}}, false: {{0}, {1}}}[c.share]
		require.Equal(t, want, compiled(t, c.a, c.b).Sharing([]*row.Table{item}), "case %d", i)
		require.Equal(t, want, compiled(t, c.b, c.a).Sharing([]*row.Table{item}), "case %d, reversed", i)
	}
}

func TestSharingKeepsTheRulesOfTheLargestPolicyApart(t *testing.T) {
	given := make([]v1alpha1.Rule, rules.MaxRules)
	for i := range given {
		for k := range rules.MaxKeys {
			given[i].Keys = append(given[i].Keys, fmt.Sprintf([]string{"app:r%d:k%d:#{sku}", "app:#{id}:r%d:k%d"}[k%2], i, k))
		}
	}
	for i, sharing := range compiled(t, given...).Sharing([]*row.Table{item}) {
		require.Equal(t, []int{i}, sharing)
	}
}
