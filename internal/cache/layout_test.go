package cache

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const clusterNodes = "a 10.0.0.1:6379@16379 master - 0 0 1 connected 0-99\nb :6379@16379 myself,master - 0 0 2 connected 100-199 300 [7-<-a] [101->-a]\n"

func TestANodeHoldsItsOwnSlotsAndThoseThatItImports(t *testing.T) {
	require.Equal(t, Slots{{100, 199}, {300, 300}, {7, 7}, {101, 101}}, ownSlotsIn(clusterNodes))
}

func FuzzClusterReplies(f *testing.F) {
	f.Add(clusterNodes, ":6379")
	f.Add("b x myself - 0 0 2 connected -5--1 99999999999999999999 16000-9223372036854775807 [", "[::1]:1")
	f.Add("myself", "")
	f.Fuzz(func(_ *testing.T, nodes, redirect string) {
		new(slotSet).include(ownSlotsIn(nodes))
		(&Shard{Address: "node:6379"}).resolve(redirect)
	})
}
