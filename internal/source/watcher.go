package source

import "github.com/unstale/unstale/internal/row"

// Scope says which tables are watched. Names are folded as the server folds them. It must be safe for concurrent use.
type Scope interface {
	Databases() []string
	Watches(row.TableName) bool
	// Coverage is a digest of the scope. It changes whenever the answers of Watches may.
	Coverage() string
}

// Watcher receives the changes, in order, on the goroutine that called Follow. Each change to a watched table comes
// either row by row or as UnknownRows. Nothing more is read while a call lasts, so a slow watcher slows the source's
// stream and fills no buffer.
type Watcher interface {
	Scope
	// Begin is called once, before anything else.
	Begin(Cursor)
	// Bind is called before the first rows of each definition of a watched table. The rows that are passed to the function each
	// are valid only during the call. before is nil for an insert, and after for a delete.
	Bind(t *row.Table) (needs []row.Need, each func(before, after row.Row) error)
	// Unknown may be called very often with the same value.
	Unknown(UnknownRows) error
	// Commit says that a transaction ended, or that the position moved between transactions.
	Commit() error
	// Idle says that the source is about to wait for more, perhaps within a transaction. It is the moment to close a batch.
	Idle() error
}

// UnknownRows is a change whose rows the log does not show, such as a TRUNCATE.
type UnknownRows struct {
	// Table is zero if any table may have changed.
	Table row.TableName
	// Columns, if there are any, are the only ones that changed.
	Columns []string
	// Cause is for people, and holds no values and no SQL.
	Cause string
	// OnlyDeletes says that rows were deleted, and none was added or changed.
	OnlyDeletes bool
	// Unreadable says that a message could not be read. It is set once for each.
	Unreadable bool
	// OnlineSwap marks the last step of an online schema change, in which a copy takes the table's place.
	OnlineSwap bool
	// Cascade says that a foreign key made the change. If Known names columns, the keys that read only those have been passed on.
	Cascade bool
	Known   []string
}

// Cursor tells how far Follow has come. It is valid inside any call of the Watcher. A position is built when it is asked
// for, so ask once a batch and not once a row.
type Cursor interface {
	// Done is the end of the last whole transaction. While the source waits for an answer that it needs to pass on a change,
	// Done stays before that change for some seconds at most, and Seen goes on.
	Done() Bookmark
	// Seen also counts the open transaction. It is for waiting on, never for resuming at.
	Seen() Position
	// Schema holds at Seen, and so is newer than that of Done while Done stays behind. It is for querying the source.
	Schema() Schema
	// CommitTime is that of Seen, without the cost of a position.
	CommitTime() int64
	// Pending lists the watched tables of which some change up to Done may not have been passed to the Watcher yet, as rows or as
	// UnknownRows. It is cheap, and the slice is never changed. When the list changes, Commit and Idle follow soon, also on an
	// idle log. A table leaves the list only after its UnknownRows. A restart from Done loses nothing.
	Pending() []Pending
}

// Pending is a table whose changes the source cannot vouch for yet, as while its definition awaits a check.
type Pending struct {
	Table row.TableName
	// Cause is for people, and holds no values and no SQL.
	Cause string
}

// Joiner is a Watcher whose answer to Bind can depend on the definitions of other tables.
type Joiner interface {
	// Joins says whether it does for a table. That table is then bound again whenever any definition has changed.
	Joins(row.TableName) bool
	// Among is called before each such Bind, with the watched tables as they are defined at that point.
	Among([]*row.Table)
}
