package journalqueue

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/retry"
)

func readInto(t *testing.T, s *state, log [][]byte, through int) {
	for i := s.read.Of("p").Index + 1; i < int64(through); i++ {
		m := &broker.Message{Offset: broker.Offset{Index: i}, Body: log[i]}
		r, err := decodeRecord(m)
		require.NoError(t, err)
		s.apply("p", m, r)
	}
}

// Three writers, each of which is behind by chance, push, replace and remove items. A key may stay for nothing, but one that was
// pushed must stay until somebody who has seen that push removes it.
func TestWritersWhoAreBehindLoseNothingAndANewReaderAgrees(t *testing.T) {
	for seed := range uint64(50) {
		dice := rand.New(rand.NewPCG(seed, 0))
		writers, whole := []*state{newState(header{}), newState(header{}), newState(header{})}, newState(header{})
		var log [][]byte
		// owed has the place in the log of each key's latest push that has not been tried.
		owed := map[string]int64{}
		for range 200 {
			w := writers[dice.IntN(len(writers))]
			readInto(t, w, log, len(log)-dice.IntN(4))
			e := retry.Entry{Verb: "delete", Key: fmt.Append(nil, dice.IntN(5))}.Failed("refused")
			var c change
			switch g, choice := w.groups[e.ID()], dice.IntN(3); {
			case g == nil || choice == 0:
				c, owed[e.ID()] = w.arrivals([]retry.Entry{e})[0], int64(len(log))
			case choice == 1:
				c = change{g, newItem(g.entry(), time.Now(), dice.IntN(2) == 0)}
			default:
				if c.remove = g; owed[e.ID()] <= w.read.Of("p").Index {
					delete(owed, e.ID())
				}
			}
			r := record{header: w.header(), Remove: c.remove.tokens()}
			if c.add != nil {
				r.Add = []*item{c.add}
			}
			log = append(log, r.encode())

			readInto(t, whole, log, len(log))
			late := newState(r.header)
			readInto(t, late, log, len(log))
			require.Equal(t, slices.Sorted(maps.Keys(whole.items)), slices.Sorted(maps.Keys(late.items)), "seed %d", seed)
			require.Equal(t, [2]int{whole.dead, whole.itemBytes}, [2]int{late.dead, late.itemBytes})
			for id := range owed {
				require.Contains(t, whole.groups, id, "seed %d", seed)
			}
		}
	}
}

func TestARecordOfFormatOneIsRead(t *testing.T) {
	const stored = `{"v":1,"epoch":"E","start":{"p":{"index":-1}},"inbox":{"i":{"ledger":2,"index":4,"sum":"9"}},"intake":true,"remove":["gone"],"add":[
		{"token":"a","entry":{"v":1,"verb":"delete","key":"dXNlcjox","rule":"user","attempts":2,"firstFailedAt":"2026-01-01T00:00:00Z","lastFailedAt":"2026-01-01T00:00:01Z"},"due":"2026-01-01T00:00:02Z"},
		{"token":"b","entry":{"v":1,"verb":"delete","key":"dXNlcjoy","attempts":16,"firstFailedAt":"2026-01-01T00:00:00Z","lastFailedAt":"2026-01-01T00:00:01Z"},"dead":true}]}`
	s := newState(header{})
	readInto(t, s, [][]byte{[]byte("a stray message"), []byte(stored)}, 2)
	require.Equal(t, [3]any{"E", 1, 1}, [3]any{s.epoch, s.retrying(), s.dead})
	require.EqualValues(t, 4, s.inbox["i"].Index)
	waiting := s.groups[s.items["a"].id]
	require.Equal(t, "user:1", string(waiting.entry().Key))
	require.Equal(t, 2, waiting.due().Second())

	_, err := decodeRecord(&broker.Message{Body: []byte(`{"v":2,"add":"another shape"}`)})
	require.ErrorContains(t, err, "upgrade unstale")
}
