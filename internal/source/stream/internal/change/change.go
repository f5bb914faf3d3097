// Package change is what a publisher's message comes to, whatever its format.
package change

import (
	"github.com/unstale/unstale/internal/row"
)

// Kind is what happened.
type Kind uint8

// The kinds.
const (
	// Heartbeat only shows how far the publisher has come.
	Heartbeat Kind = iota
	Insert
	Update
	Delete
	// Statement has SQL, and no rows.
	Statement
	// Replaced says that any row of the table may have changed.
	Replaced
)

// Change is one event of a message. Its bytes are valid only during the call that it is passed to.
type Change struct {
	Kind Kind
	// Table has only a database for a Statement.
	Table row.TableName
	// Committed is by the database's clock, and Published by the publisher's. Both are in Unix milliseconds, and 0 is unknown.
	Committed, Published int64
	GTID                 []byte
	SQL                  []byte
	// MayBeUpdate marks a Delete that can also be the first half of a change of the primary key.
	MayBeUpdate bool
	// Cause says why rows were Replaced.
	Cause string
}

// Layout is the columns that a table's rows have in some messages. A Format keeps giving the same pointer for them.
type Layout struct {
	Fields     []Field
	PrimaryKey []string
	// Whole says that the table has no other columns.
	Whole bool
}

// Field is one of them.
type Field struct {
	Name string
	// Type is as SQL declares it, as far as the message tells. Assumed says that it is only a guess, or empty.
	Type    string
	Assumed bool
	// Encoding is the publisher's own name for the way in which it writes the values, and Scale is for a decimal in that.
	Encoding string
	Scale    int
}

// Index finds a field by its name, or gives -1. Fields mostly come in order, so it looks at the likely one first.
func (l *Layout) Index(name []byte, likely int) int {
	for n := range l.Fields {
		if i := (likely + n) % len(l.Fields); l.Fields[i].Name == string(name) {
			return i
		}
	}
	return -1
}

// Sink takes the changes of a message. A Format returns its errors as they are.
type Sink interface {
	// Change returns whether the rows of an Insert, Update or Delete are wanted.
	Change(*Change) (wanted bool, err error)
	// Rows is then called. The rows for each are indexed like the fields, and hold the publisher's spelling of those that are needed.
	Rows(*Layout) (needs []row.Need, each func(before, after row.Row) error, err error)
}

// Format reads the messages of one kind of publisher, in one goroutine.
type Format interface {
	// Decode returns an Unreadable for a message that it cannot read. The sink may have had a part of it.
	Decode(body []byte, to Sink) error
	// Speller is for a field whose own Type describes it as own, and that the table has as defined.
	Speller(f Field, own, defined row.Column) Speller
	// Unfit says why the publisher's values of a column cannot make a dependable key, or gives "".
	Unfit(row.Column) string
}

// Speller appends what SELECT would give for a publisher's value. It never guesses.
type Speller func(dst, value []byte) (text []byte, ok bool)

// Unreadable is the error of a message that makes no sense.
type Unreadable struct {
	// Table is zero if the message does not tell.
	Table row.TableName
	// Why holds nothing of the message.
	Why string
}

func (u *Unreadable) Error() string { return u.Why }
