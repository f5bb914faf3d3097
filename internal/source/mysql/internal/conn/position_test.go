package conn

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

func TestCovers(t *testing.T) {
	at := func(server, file string, offset uint64, gtids string) Position {
		return Position{Server: server, File: file, Offset: offset, GTIDs: gtids}
	}
	for name, c := range map[string]struct {
		later, earlier Position
		comparable     bool
	}{
		"offset":              {at("a", "b.000001", 5<<30, ""), at("a", "b.000001", 2<<30, ""), true},
		"file":                {at("a", "b.1000000", 4, ""), at("a", "b.999999", 900, ""), true},
		"GTIDs":               {at("a", "b.000001", 4, uuid+":1-9:t:1"), at("b", "b.000002", 4, uuid+":1-9"), true},
		"MariaDB":             {at("1", "", 0, "0-2-9,1-1-1"), at("1", "b.000002", 4, "0-1-8"), true},
		"other server":        {at("a", "b.000002", 4, ""), at("b", "b.000001", 4, ""), false},
		"other kind of GTIDs": {at("a", "", 0, uuid+":1"), at("b", "", 0, "0-1-1"), false},
	} {
		require.Equal(t, c.comparable, c.later.Covers(c.earlier), name)
		require.False(t, c.earlier.Covers(c.later), name)
	}
}

func TestStoredPositionOpens(t *testing.T) {
	const stored = `{"server":"7","file":"b.000002","offset":900,"gtids":"0-7-3","time":5,"sampled":true,"anchor":{"offset":869,"sum":1}}`
	var p Position
	require.NoError(t, json.Unmarshal([]byte(stored), &p))
	require.Equal(t, Position{Server: "7", File: "b.000002", Offset: 900, GTIDs: "0-7-3", Time: 5, Sampled: true, Anchor: Anchor{869, 1}}, p)
}

func TestStringIsBounded(t *testing.T) {
	many := strings.Repeat(uuid+":1,", 100)
	require.Equal(t, "b.000001:4", Position{File: "b.000001", Offset: 4, GTIDs: many}.String())
	require.Less(t, len(Position{GTIDs: many}.String()), 256)
}
