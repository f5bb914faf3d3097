package keyspace

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoTwoStateIDsShareTheirTopics(t *testing.T) {
	require.Equal(t, "unstale_shop_my-orders", InBroker("shop.my-orders"))
	ids, seen := []string{"a"}, map[string]string{}
	for ; len(ids[0]) <= 6; ids = ids[1:] {
		name := InBroker(ids[0])
		require.Regexp(t, `^[-\w]+$`, name)
		require.Empty(t, seen[name], "%s has the name of %s", ids[0], seen[name])
		seen[name] = ids[0]
		for _, next := range "._-:uh" {
			ids = append(ids, ids[0]+string(next))
		}
	}
}
