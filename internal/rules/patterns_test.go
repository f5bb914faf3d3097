package rules_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
)

type list = []string

func requireVerdicts(t *testing.T, set *rules.Set, tables []*row.Table, ours, ambiguous, foreign list) {
	t.Helper()
	patterns, rule := set.Patterns(tables), set.Rules()[0]
	for want, given := range map[rules.Verdict]list{rules.Ours: ours, rules.Ambiguous: ambiguous, rules.Foreign: foreign} {
		for _, key := range given {
			require.Equal(t, want.String(), patterns.Match(rule, key).String(), "%.80q", key)
			require.True(t, want == rules.Foreign || pattern.MatchGlob(pattern.GlobOf(patterns.Prefixes(rule)), key), "the glob finds %q", key)
		}
	}
}

func TestPlaceholdersMatchByType(t *testing.T) {
	const md5 = "a1d0c6e83f027327d8461063f4ac58a6"
	// The patterns for clients check neither a number's range nor the order of a SET.
	takenInByClients := list{"k:-0", "k:2147483648", "k:18446744073709551616", "k:2024-13-01", "k:z,x"}
	for template, c := range map[string]struct{ ours, ambiguous, foreign list }{
		"k:#{int}":          {list{"k:0", "k:-2147483648", "k:2147483647"}, nil, list{"k:", "k:cart:ab", "k:1:x", "k:01", "k:-0", "k:+1", "k:1_0", "k:2147483648", "xk:1"}},
		"k:#{unsigned}":     {list{"k:18446744073709551615"}, nil, list{"k:-1", "k:18446744073709551616"}},
		"k:#{padded}":       {list{"k:0007", "k:12345"}, nil, list{"k:7", "k:00007"}},
		"k:#{price}":        {list{"k:-1.50", "k:0.00"}, nil, list{"k:1", "k:1.5", "k:12345.00"}},
		"k:#{day}":          {list{"k:0000-00-00"}, nil, list{"k:2024-13-01", "k:today"}},
		"k:#{at}":           {list{"k:2024-01-02 03:04:05.678"}, nil, list{"k:2024-01-02 03:04:05"}},
		"k:#{span}":         {list{"k:-838:59:59"}, nil, list{"k:1:2:3"}},
		"k:#{state}":        {list{"k:a:B", "k:c", "k:"}, nil, list{"k:d", "k:a"}},
		"k:#{flags}":        {list{"k:", "k:x,z"}, nil, list{"k:z,x", "k:x,", "k:xy"}},
		"k:#{uuid}":         {list{"k:aabbccdd-1122-4333-8444-555566660000"}, nil, list{"k:aabbccdd"}},
		"k:#{ip}":           {list{"k:2001:db8::", "k:::1"}, nil, list{"k:cart:ab", "k:12"}},
		"k:#{guid}":         {list{"k:\x00\xff:\n456789abcdef", "k:0123456789abcdef"}, list{"k:cart:56789abcdef"}, list{"k:short"}},
		"k:#{name}":         {list{"k:", "k:a-b_c/d e", "k:\n", "k:" + strings.Repeat("茶", 12)}, list{"k:cart:ab"}, list{"k:1234567890123", "k:login:1"}},
		"k_#{name}":         {list{"k_a-b"}, list{"k_cart_ab", "k_a:b"}, nil},
		"#{name}/k":         {list{"a/k"}, list{"a/b/k"}, list{"unstale:/k"}},
		"k:#{name}:#{int}":  {list{"k:a:1"}, list{"k:a:b:1"}, list{"k:a:b"}},
		"k:#{body}#{body}z": {list{"k:" + strings.Repeat("z", 1<<17)}, nil, nil},
		`k*[?]\:#{int}`:     {list{`k*[?]\:1`}, nil, list{"kx?:1"}},

		"k:#{lower(name)}":                   {list{"k:é1"}, list{"k:a:b"}, list{"k:A"}},
		"k:#{upper(state)}":                  {list{"k:A:B"}, nil, list{"k:c"}},
		"k:#{md5(name)}":                     {list{"k:" + md5}, nil, list{"k:" + md5[1:], "k:" + strings.ToUpper(md5)}},
		"k:#{upper(hex(guid))}":              {list{"k:" + strings.ToUpper(md5)}, nil, list{"k:AB", "k:" + md5}},
		"k:#{unsigned % 16}":                 {list{"k:3"}, nil, list{"k:cart"}},
		"k:#{urlencode(name)}":               {list{"k:a%3Ab"}, nil, list{"k:a:b"}},
		"k:#{formatTime(at, '%Y:%m')}":       {list{"k:2024:01"}, nil, list{"k:cart:ab"}},
		"k:#{coalesce(int, 'none')}":         {list{"k:1", "k:none"}, nil, list{"k:some"}},
		"#{int > 0 ? 'k:' + name : null}":    {list{"k:a"}, list{"k:a:b"}, list{"j:a"}},
		"#{jdkString('k::' + string(int))}":  {list{"\xac\xed\x00\x05t\x00\x04k::1"}, nil, list{"\xac\xed\x00\x05t\x00\x04j::1", "k::1"}},
		"k:#{name.substring(1).charAt(0)}:z": {list{"k:a:z"}, list{"k:::z"}, nil},
	} {
		t.Run(template, func(t *testing.T) {
			requireVerdicts(t, compiled(t, keys(template)), []*row.Table{everyType}, c.ours, c.ambiguous, c.foreign)
			owner := keys(template)
			owner.Sweep.OwnsPattern = true
			requireVerdicts(t, compiled(t, owner), []*row.Table{everyType}, append(c.ours, c.ambiguous...), nil, c.foreign)

			leased := keys(template)
			leased.Leases = true
			set := compiled(t, leased)
			patterns := set.Patterns([]*row.Table{everyType})
			for _, key := range slices.Concat(c.ours, c.ambiguous, c.foreign) {
				if !slices.Contains(takenInByClients, key) {
					require.Equal(t, patterns.Match(set.Rules()[0], key), clientsVerdict(t, patterns, key), "%.80q", key)
				}
			}
		})
	}
}

func TestKeysOfOtherDefinitions(t *testing.T) {
	set := compiled(t, keys("k:#{id}", "all"))
	retyped, renamed := tableOf("item", row.Column{Name: "id", Kind: row.Date}), tableOf("item", row.Column{Name: "ident", Kind: row.Integer, Bits: 32})
	requireVerdicts(t, set, []*row.Table{item, retyped, renamed}, list{"k:1", "k:2024-01-02"}, nil, list{"k:x"})
	requireVerdicts(t, set, nil, list{"all"}, list{"k:1", "k:a:b"}, list{"j:1"})
	requireVerdicts(t, set, []*row.Table{renamed}, nil, list{"k:1"}, nil)

	owner := keys("k:#{id}")
	owner.Sweep.OwnsPattern = true
	requireVerdicts(t, compiled(t, owner), nil, list{"k:1", "k:a:b"}, nil, list{"j:1", "k:login:1"})
}

func TestKeysOfOtherRules(t *testing.T) {
	tables := []*row.Table{item}
	requireVerdicts(t, compiled(t, keys("k:#{sku}"), keys("k:cart:#{id}")), tables, list{"k:a"}, list{"k:cart:x"}, list{"k:cart:1"})
	requireVerdicts(t, compiled(t, keys("k:#{sku}"), keys("#{sku}:#{sku}:#{id}")), tables, nil, list{"k:cart:1"}, nil)
	requireVerdicts(t, compiled(t, v1alpha1.Rule{Table: "dropped", Keys: list{"k:#{id}"}}, keys("k:#{id}")), tables, list{"k:1"}, list{"k:x"}, nil)
}

func TestTemplatesThatCouldMatchAnything(t *testing.T) {
	for _, template := range (list{"#{sku}", "#{id}:#{sku}", "{#{id}}", "#{md5('k' + sku)}", "#{jdkLong(id)}", "#{jdkString(sku)}", "#{id > 1 ? 'k' : sku}"}) {
		rule := compiled(t, keys(template)).Rules()[0]
		require.False(t, rule.Sweepable(), template)

		set := compiled(t, keys(template, "item:#{id}"))
		require.True(t, set.Rules()[0].Sweepable())
		require.False(t, set.Rules()[0].Complete())
		require.Equal(t, "item:*", pattern.GlobOf(set.Patterns(nil).Prefixes(set.Rules()[0])))
		requireVerdicts(t, set, []*row.Table{item}, list{"item:1"}, nil, list{"a", "1:a"})
	}
	rule := keys("item:#{id}")
	require.True(t, compiled(t, rule).Rules()[0].Complete())
	rule.Sweep.Disabled = true
	require.False(t, compiled(t, rule).Rules()[0].Sweepable())
	require.False(t, compiled(t, rule).Rules()[0].Complete())
}

func TestOwner(t *testing.T) {
	set := compiled(t, keys("k:#{sku}"), keys("k:cart:#{id}"), keys("#{id}"), v1alpha1.Rule{Table: "dropped", Keys: list{"d:#{id}"}})
	patterns := set.Patterns([]*row.Table{item})
	for key, want := range map[string]int{"k:a": 0, "k:a:b": 0, "k:cart:1": 1, "7": 2, "d:1": 3, "d:cart:1": -1, "k:login:1": -1, "session": -1} {
		got := -1
		if rule, ok := patterns.Owner(key); ok {
			got = int(rule.Index)
		}
		require.Equal(t, want, got, key)
	}
}
