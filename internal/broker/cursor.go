package broker

import (
	"cmp"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// Offset is the place of a message in its partition. Only Pulsar has ledgers, and several parts at one index.
type Offset struct {
	Ledger int64 `json:"ledger,omitempty"`
	Index  int64 `json:"index"`
	Part   int32 `json:"part,omitempty"`
}

// None is before a partition's first message.
var None = Offset{Index: -1}

// Before orders the offsets of one partition.
func (o Offset) Before(other Offset) bool {
	return cmp.Or(cmp.Compare(o.Ledger, other.Ledger), cmp.Compare(o.Index, other.Index), cmp.Compare(o.Part, other.Part)) < 0
}

func (o Offset) follows(last Offset) bool {
	return o == Offset{last.Ledger, last.Index + 1, 0} || o == Offset{last.Ledger, last.Index, last.Part + 1}
}

func (o Offset) String() string {
	if o.Ledger == 0 {
		return fmt.Sprint(o.Index)
	}
	return fmt.Sprintf("%d:%d", o.Ledger, o.Index)
}

// Cursor names the last message of a partition that has been handled. Checkpoints and the retry journal store it.
type Cursor struct {
	Offset
	// Sum tells that message from another at its offset, as in a topic that was made anew. 0 is unknown.
	Sum uint64 `json:"sum,omitempty,string"`
}

// Cursor is the one that has just handled the message.
func (m *Message) Cursor() Cursor {
	return Cursor{m.Offset, (xxhash.Sum64(m.Body) ^ uint64(m.Time.UnixMilli())<<1) | 1}
}

// Cursors are by the names of the partitions.
type Cursors map[string]Cursor

// Of is before the first message for a partition that has no cursor.
func (c Cursors) Of(partition string) Cursor {
	if cursor, ok := c[partition]; ok {
		return cursor
	}
	return Cursor{Offset: None}
}

// Covers says that no partition has come further in other.
func (c Cursors) Covers(other Cursors) bool {
	for partition, cursor := range other {
		if c.Of(partition).Before(cursor.Offset) {
			return false
		}
	}
	return true
}
