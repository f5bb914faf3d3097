package pattern_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestGlobsAgreeWithRedis(t *testing.T) {
	client := testbed.StartRedis(t).Client
	random := rand.New(rand.NewPCG(1, 2))
	word := func(longest int) string {
		const alphabet = `aabc**?[[]]^-\`
		text := make([]byte, 1+random.IntN(longest))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	keys := []string{"é", "a\x00", "\n"}
	for range 200 {
		keys = append(keys, word(4))
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	for _, key := range keys {
		require.NoError(t, client.Set(t.Context(), key, "", 0).Err())
	}
	for _, key := range keys {
		require.Equal(t, []string{key}, client.Keys(t.Context(), pattern.EscapeGlob(key)).Val())
	}
	for range 3000 {
		glob := word(7)
		want, err := client.Keys(t.Context(), glob).Result()
		require.NoError(t, err)
		slices.Sort(want)
		require.Equal(t, want, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !pattern.MatchGlob(glob, key) }), glob)
	}
}

func TestOneGlobTakesInSeveralPrefixes(t *testing.T) {
	require.Equal(t, "[is][kt][eu][:m]*", pattern.GlobOf([]string{"item:", "sku:"}))
	require.Equal(t, "*", pattern.GlobOf([]string{"item:", ""}))
	server := testbed.StartRedis(t)
	prefixes := []string{`a-^]\*`, "b]-\\^?", "\xff^z-\x00[", "c\\]^-é"}
	var keys []string
	for _, prefix := range prefixes {
		keys = append(keys, prefix+"1")
		server.Do(t, "SET", prefix+"1", "")
	}
	server.Do(t, "SET", "other", "")
	require.ElementsMatch(t, keys, server.Client.Keys(t.Context(), pattern.GlobOf(prefixes)).Val())
}
