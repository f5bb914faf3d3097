package rules_test

import (
	"testing"

	"github.com/dlclark/regexp2"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"

	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/vectors"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
)

// clientsView finds a key's pattern as the Spring and Django clients do. Go's own regexp lacks their syntax.
func clientsView(t *testing.T, patterns []contract.KeyPattern, key string) contract.KeyPattern {
	characters, err := charmap.ISO8859_1.NewDecoder().String(key)
	require.NoError(t, err)
	for _, p := range patterns {
		fits, err := regexp2.MustCompile(`\A(?:`+p.Regexp+`)\z`, regexp2.Singleline).MatchString(characters)
		require.NoError(t, err)
		if fits {
			return p
		}
	}
	return contract.KeyPattern{}
}

// clientsVerdict is clientsView for a policy whose only rule with leases is the one in question.
func clientsVerdict(t *testing.T, patterns *rules.Patterns, key string) rules.Verdict {
	switch found := clientsView(t, patterns.LeasedKeys(), key); {
	case found.Rule == "":
		return rules.Foreign
	case found.Ambiguous:
		return rules.Ambiguous
	}
	return rules.Ours
}

func TestThePatternsOfTheVectorsAreThoseThatTheSyncerPublishes(t *testing.T) {
	file, err := vectors.Read()
	require.NoError(t, err)
	spec := specOf(file.Settings.Rules...)
	spec.Target.Redis.Protect = file.Settings.Protect
	set, err := rules.Compile(spec, false)
	require.NoError(t, err)
	stored, err := contract.ParseSettings(file.Settings.Stored)
	require.NoError(t, err)

	require.Equal(t, stored.Keys, set.Patterns([]*row.Table{item}).LeasedKeys())
	for _, want := range file.Settings.Owners {
		found := clientsView(t, stored.Keys, string(want.Key))
		require.Equal(t, want.Rule, found.Rule, "%q", want.Key)
		require.Equal(t, want.Ambiguous, found.Ambiguous, "%q", want.Key)
	}
}
