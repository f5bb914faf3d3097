package checkpoint

import (
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
)

// Sweeps is the state of all sweeps. It is a part of the checkpoint, so a master that loses a sweep's deletes also loses the
// record that they were made.
type Sweeps struct {
	// Jobs holds each rule's running sweep or its last one, by the rule's name.
	Jobs map[string]SweepJob `json:"jobs,omitempty"`
	// Unswept holds what could not be swept, by the rule's name.
	Unswept map[string]Unswept `json:"misses,omitempty"`
	// Pass is the scan under way. An early one, which finishes no sweep, and one that runs beside it are not resumed.
	Pass *SweepPass `json:"pass,omitempty"`
	// Rules names all rules while any has work left, so that one that was renamed can be told from one that was removed.
	Rules []string `json:"rules,omitempty"`
	// Former holds earlier definitions of tables. Unfinished sweeps need them to recognise keys that were built under them.
	Former []*row.Table `json:"former,omitempty"`
}

// SweepJob is one rule's sweep. All causes that arrive before it finishes merge into it.
type SweepJob struct {
	// Serial rises with every cause.
	Serial    uint64    `json:"serial"`
	Cause     string    `json:"cause"`
	StartedAt time.Time `json:"startedAt"`
	// StaleSince is no later than the oldest change that has not been swept. It is zero if that is unknown.
	StaleSince time.Time `json:"staleSince,omitzero"`
	Finished   bool      `json:"finished,omitempty"`
	Deleted    int64     `json:"deleted,omitempty"`
	Ambiguous  int64     `json:"ambiguous,omitempty"`
	// Scope is absent in a sweep of all the rule's keys, which is what a release that does not know the field makes of any.
	Scope rules.Scope `json:"scope,omitempty"`
	// Prefixes is set in the job that deletes a rule's key prefixes. It holds those still to delete, in base64, each with the
	// Serial that last asked for it. The map is replaced, never changed.
	Prefixes map[string]uint64 `json:"prefixes,omitempty"`
}

// Unswept says that keys of a rule may be stale, and that no sweep will remove them.
type Unswept struct {
	Cause string `json:"cause"`
	// Since is when the first cause was noticed, and StaleSince is as in a SweepJob.
	Since      time.Time `json:"since"`
	StaleSince time.Time `json:"staleSince,omitzero"`
}

// SweepPass is one scan of every master, for all rules that waited when it began.
type SweepPass struct {
	// Serials holds each job's Serial when the pass began. A later cause needs another pass.
	Serials map[string]uint64 `json:"serials"`
	// Placement is a digest of which master had which slots when the pass began.
	Placement string                  `json:"placement"`
	Cursors   map[string]cache.Cursor `json:"cursors"`
	Scanned   int64                   `json:"scanned"`
	Ambiguous map[string]int64        `json:"ambiguous"`
}
