package gtid

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const uuid = "01000000-0000-0000-0000-000000000000"

func parse(t *testing.T, text string) *Set {
	set, err := Parse(text)
	require.NoError(t, err)
	return set
}

func TestAddInAnyOrder(t *testing.T) {
	set := parse(t, uuid+":1-2:9")
	for _, number := range []uint64{3, 10, 11, 5, 4, 12, 12} {
		set.Add(ID{UUID: [16]byte{1}, Number: number})
	}
	set.Add(ID{UUID: [16]byte{1}, Tag: "batch", Number: 13})
	require.Equal(t, uuid+":1-5:9-13:batch:13", set.With(ID{UUID: [16]byte{1}, Number: 13}).String())
	require.Equal(t, uuid+":1-5:9-12:batch:13", set.String())
}

func TestHigherNumbersOfAnotherServerAreNoDescent(t *testing.T) {
	handled := parse(t, "0-1-5")
	require.True(t, parse(t, "0-2-9").Contains(handled))
	require.False(t, parse(t, "0-2-5").Contains(handled))
	require.False(t, parse(t, "0-1-4,0-2-9").Descends(handled))
	require.True(t, parse(t, "0-1-5,0-2-9").Descends(handled))
}
