package source

import (
	"time"

	"github.com/unstale/unstale/internal/row"
)

// Completer is a Watcher that can use rows which the log shows only in part, or not at all. For a Completer, the source works out
// the rows that foreign keys change, and the columns that a row image lacks. Such rows may come after later changes, and
// may include a few that did not change. Done stays before a change until its rows have come.
type Completer interface {
	Watcher
	// LookBack says for how long the source may keep snapshots in which to read old rows; 0 is not at all. Where a source cannot
	// confirm that a logged change is visible, it assumes so after commitDelay.
	LookBack() (span, commitDelay time.Duration)
	// BindPartial is Bind for rows that lack some of the columns which Bind asks for.
	BindPartial(t *row.Table) PartialBinding
	// Cascaded counts changed rows that set off a foreign key's action.
	Cascaded(way Way, rows int)
}

// PartialBinding takes a change in two steps: what can be told from some of its columns, and then the rest.
type PartialBinding interface {
	// Suffice says that each key reads one or more of the columns, and that nothing else needs to be known of a row.
	Suffice(columns []int) bool
	// Known handles the keys that read none of the absent columns, and says whether there are others.
	Known(absent []int, before, after row.Row) (more bool, err error)
	// Rest handles the others. The rows have had the absent columns filled in, if that was possible.
	Rest(absent []int, before, after row.Row) error
}

// Way is how the rows of a cascade were found. It is a label of the metrics.
type Way string

// The ways, from the cheapest.
const (
	FromParent Way = "from_parent"
	LookedBack Way = "looked_back"
	Swept      Way = "swept"
)
