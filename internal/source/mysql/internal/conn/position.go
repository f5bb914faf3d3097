package conn

import (
	"cmp"
	"fmt"

	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
)

// Position is a point between two transactions of the source. Checkpoints store it.
type Position struct {
	// Server is the ID of the server whose binlog File and Offset refer to.
	Server string `json:"server,omitempty"`
	// File is empty while only GTIDs tell the place, as just after a failover.
	File   string `json:"file,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
	GTIDs  string `json:"gtids,omitempty"`
	// Time is when the last transaction was committed, in Unix milliseconds by the source's clock; 0 is unknown.
	Time int64 `json:"time,omitempty"`
	// Sampled marks a position that came from a status query, not from reading the binlog. Its GTIDs may lack transactions that
	// were logged before Offset but not yet committed.
	Sampled bool   `json:"sampled,omitempty"`
	Anchor  Anchor `json:"anchor,omitzero"`
}

// Anchor identifies an event of File at or before the position. A restored server can reuse names, offsets and GTIDs,
// but will not write the same event again.
type Anchor struct {
	Offset uint32 `json:"offset"`
	Sum    uint32 `json:"sum"`
}

// Covers reports whether everything up to other is also up to p. It is false when that cannot be told.
func (p Position) Covers(position source.Position) bool {
	other := position.(Position)
	if p.Server == other.Server && p.File != "" && other.File != "" {
		return CompareOffsets(p.File, p.Offset, other.File, other.Offset) >= 0
	}
	return other.GTIDs != "" && containsGTIDs(p.GTIDs, other.GTIDs)
}

// CommitTime returns Time.
func (p Position) CommitTime() int64 { return p.Time }

// String is for people, and bounded.
func (p Position) String() string {
	const longest = 200
	switch {
	case p.GTIDs != "" && len(p.GTIDs) <= longest:
		return p.GTIDs
	case p.File != "":
		return fmt.Sprintf("%s:%d", p.File, p.Offset)
	case p.GTIDs != "":
		return p.GTIDs[:longest] + "..."
	}
	return ""
}

// CompareOffsets orders two places in one server's binlog.
func CompareOffsets(file string, offset uint64, otherFile string, otherOffset uint64) int {
	return cmp.Or(compareFiles(file, otherFile), cmp.Compare(offset, otherOffset))
}

// compareFiles orders binlog names, whose numbers gain a digit after 999999.
func compareFiles(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func containsGTIDs(whole, part string) bool {
	wholeSet, err := gtid.Parse(whole)
	if err != nil {
		return false
	}
	partSet, err := gtid.Parse(part)
	return err == nil && wholeSet.Contains(partSet)
}
