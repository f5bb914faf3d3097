package source

import "github.com/unstale/unstale/internal/row"

// Position is a point between two transactions of a source's log. Only the kind of source that made it can read it.
type Position interface {
	// Covers reports whether everything up to other is also up to this position. It is false when that cannot be told,
	// as for positions of unrelated servers.
	Covers(other Position) bool
	// CommitTime is when the last transaction was committed, in Unix milliseconds by the source's clock; 0 is unknown.
	CommitTime() int64
	// String is for people, and bounded.
	String() string
}

// Schema is what a source knows of its tables at one position. It is immutable, and two are == unless something changed.
type Schema interface {
	// Tables returns the watched tables that exist, ordered by name.
	Tables() []*row.Table
}

// Bookmark is a place to resume at, with the definitions that hold there.
type Bookmark struct {
	Position Position
	Schema   Schema
}

// Codec stores the parts of a bookmark as JSON, and must read what every earlier release stored. It needs no connection,
// so the retry worker can use it too.
type Codec interface {
	EncodePosition(Position) ([]byte, error)
	DecodePosition([]byte) (Position, error)
	EncodeSchema(Schema) ([]byte, error)
	DecodeSchema([]byte) (Schema, error)
	// Describe fills in the fields of a table that its JSON leaves out, such as the kinds of its columns.
	Describe(*row.Table)
}
