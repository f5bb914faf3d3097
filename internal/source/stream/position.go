package stream

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/source"
)

const positionVersion = 1

// position is a point between two messages of each partition. Checkpoints store its JSON.
type position struct {
	// Version is 0 in what another kind of source stored.
	Version int `json:"stream"`
	// Topics is a digest of what is read.
	Topics string `json:"topics,omitempty"`
	// Epoch is random, and new after each gap, when offsets may have begun again. A head has none.
	Epoch   string         `json:"epoch,omitempty"`
	Cursors broker.Cursors `json:"cursors"`
	// Gone lists the partitions that the broker has long lacked, and that have been swept for.
	Gone []string `json:"gone,omitempty"`
	// Time is that of the last change, in Unix milliseconds.
	Time int64 `json:"time,omitempty"`

	// gtids has that of each partition's last change.
	gtids map[string]string
}

func (p position) Covers(other source.Position) bool {
	o := other.(position)
	if p.Version != o.Version || p.Epoch != "" && o.Epoch != "" && p.Epoch != o.Epoch {
		return false
	}
	for partition, at := range o.Cursors {
		if p.Cursors.Of(partition).Before(at.Offset) && !slices.Contains(p.Gone, partition) {
			return false
		}
	}
	return true
}

func (p position) CommitTime() int64 { return p.Time }

// String gives the offset of each partition's last message, as far as there is room.
func (p position) String() string {
	const longest = 200
	var parts []string
	for _, partition := range slices.Sorted(maps.Keys(p.Cursors)) {
		parts = append(parts, fmt.Sprintf("%s@%s", partition, p.Cursors[partition].Offset))
	}
	if text := strings.Join(parts, " "); len(text) > longest {
		return text[:longest] + "..."
	}
	return strings.Join(parts, " ")
}
