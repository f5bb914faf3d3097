package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

func doing(effects ...v1alpha1.Effect) v1alpha1.Rule {
	return v1alpha1.Rule{Name: "r", Effects: effects}
}

func raising(key string) v1alpha1.Effect {
	return v1alpha1.Effect{RaiseCounter: &v1alpha1.RaiseCounter{Key: key}}
}

func TestCompileRefusesRiskyEffects(t *testing.T) {
	prefix := func(text string) []v1alpha1.Rule {
		return []v1alpha1.Rule{doing(v1alpha1.Effect{DeletePrefix: &v1alpha1.DeletePrefix{Prefix: text}})}
	}
	for want, given := range map[string][]v1alpha1.Rule{
		"needs one of":              {doing(v1alpha1.Effect{})},
		"ends in a placeholder":     prefix("user:#{id}"),
		"it needs a letter":         prefix("#{id}:"),
		"unstale's own":             prefix("unstale:#{id}:"),
		"give a glob with a letter": {doing(v1alpha1.Effect{DeleteTagged: &v1alpha1.DeleteTagged{Key: "tag", Members: "[a-z]*:*"}})},
		"a sweep cannot tell where": {doing(v1alpha1.Effect{Publish: &v1alpha1.Publish{Channel: "c#{id}", Message: "m", SweepMessage: "all"}})},
		"needs for raiseCounter":    {doing(raising("gen:#{id}")), keys("gen:#{qty}")},
	} {
		_, err := rules.Compile(specOf(given...), false)
		require.ErrorContains(t, err, want)
	}
}

func TestEffectsOfAnUpdate(t *testing.T) {
	rule := doing(v1alpha1.Effect{DeleteField: &v1alpha1.DeleteField{Key: "h:#{id}", Field: "#{sku}"}}, raising("gen"), raising("a:login:#{id}"))
	rule.Keys = []string{"g#{sku}"}
	binding := compiled(t, rule).Bind(item)
	var out effect.List
	binding.Map(rowOf("1 en"), rowOf("1 b"), &out, func(*rules.Rule, string) { t.Error("missed") })
	binding.Map(nil, rowOf("2 NULL"), &out, func(*rules.Rule, string) { t.Error("missed") })
	require.Equal(t, []effect.Effect{
		{Verb: effect.Delete, Key: "gb"},
		{Verb: effect.DeleteField, Key: "h:1", Arg: "en"},
		{Verb: effect.DeleteField, Key: "h:1", Arg: "b"},
		{Verb: effect.RaiseCounter, Key: "gen"},
	}, out.Take().Effects)
}

func TestMessageWithoutSweepMessageIsAMiss(t *testing.T) {
	rule := doing(v1alpha1.Effect{Publish: &v1alpha1.Publish{Channel: "news", Message: "#{id}"}})
	require.False(t, compiled(t, rule).Rules()[0].Complete())
}

func TestApplicationsMayPublishTaggedKeysButNoCounter(t *testing.T) {
	set := compiled(t, doing(raising("page:gen:#{id}"), v1alpha1.Effect{DeleteTagged: &v1alpha1.DeleteTagged{Key: "tag", Members: "page:*"}}))
	for key, want := range map[string]bool{"page:1": true, "page:gen:x": true, "page:gen:1": false, "tag": false} {
		_, ok := set.Patterns([]*row.Table{item}).Owner(key)
		require.Equal(t, want, ok, key)
	}
}

func TestRulesOfOneKeyShareLeasesAndCopies(t *testing.T) {
	hot := keys("item:#{id}")
	hot.Leases, hot.Copies = true, 2
	all := compiled(t, keys("item:#{qty}"), hot, keys("item:#{id}:x")).Rules()
	require.True(t, all[0].Leases)
	require.EqualValues(t, 2, all[0].Copies)
	require.False(t, all[2].Leases)
}

func TestCheckNamesWhatALookupLacks(t *testing.T) {
	for want, lookup := range map[string]v1alpha1.Lookup{
		`table "itme" was not found`: {Table: "itme", Match: map[string]string{"id": "qty"}, Keys: []string{"k"}},
		`no column "di"`:             {Table: "item", Match: map[string]string{"di": "qty"}, Keys: []string{"k"}},
		`no column "qyt"`:            {Table: "item", Match: map[string]string{"id": "qyt"}, Keys: []string{"k"}},
		`no column "suk"`:            {Table: "item", Match: map[string]string{"id": "qty"}, Keys: []string{"k:#{suk}"}},
	} {
		problems := compiled(t, v1alpha1.Rule{Lookups: []v1alpha1.Lookup{lookup}}).Check([]*row.Table{item})
		require.Len(t, problems, 1, want)
		require.ErrorContains(t, problems[0], want)
	}
}
