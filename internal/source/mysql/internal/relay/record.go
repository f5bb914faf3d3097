// Package relay reads a server's binlog once for many members, and gives each the changes of its own databases.
//
// The shared stream fills a ring, which all current members read, each at its own pace. A member whose position is not in the ring
// takes turns on a few catch-up streams, until it is.
package relay

import (
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
)

// record is one call of a binlog.Handler: rows if it has a table, else a statement if it has one, else the end of a transaction.
type record struct {
	step binlog.Step
	// undone says that rows before this record may have been rolled back.
	undone bool

	table *rowimage.TableMap
	// rows has a part of the event as its body.
	rows        rowimage.Event
	first, last bool

	statement *logged
}

// logged is a statement without its text, or what could not be read.
type logged struct {
	binlog.Statement
	// unknown is the cause for which anything may have changed.
	unknown string
	size    int
}

func (r *record) isCommit() bool { return r.table == nil && r.statement == nil }

// sink takes the records of one binlog stream. A record is valid only during the call.
type sink interface {
	begin(*binlog.Cursor)
	wants(*rowimage.TableMap) bool
	take(*record) error
	idle() error
}

// recorder is the binlog.Handler that makes records.
type recorder struct {
	sink      sink
	dialect   statement.Dialect
	cursor    *binlog.Cursor
	rollbacks uint64
	next      record
}

func (r *recorder) Begin(c *binlog.Cursor) {
	r.cursor = c
	r.sink.begin(c)
}

func (r *recorder) Table(m *rowimage.TableMap) bool { return r.sink.wants(m) }

func (r *recorder) Rows(m *rowimage.TableMap, e rowimage.Event) error {
	for rest, first := e.Body, true; first || len(rest) > 0; first = false {
		size := min(len(rest), wire.MaxPart)
		e.Body, rest = rest[:size], rest[size:]
		r.next = record{step: r.cursor.Seeing(), table: m, rows: e, first: first, last: len(rest) == 0}
		if err := r.pass(); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) Statement(s binlog.Statement) error {
	s.Parsed = follower.Parse(s, r.dialect)
	if _, harmless := s.Parsed.(statement.Harmless); harmless {
		return nil
	}
	size := len(s.SQL) // What is parsed may point into the text.
	s.SQL = ""
	r.next = record{step: r.cursor.Seeing(), statement: &logged{Statement: s, size: size}}
	return r.pass()
}

func (r *recorder) Unknown(cause string) error {
	r.next = record{step: r.cursor.Seeing(), statement: &logged{Statement: binlog.Statement{Parsed: statement.Unknown{}}, unknown: cause}}
	return r.pass()
}

func (r *recorder) Commit() error {
	r.next = record{step: r.cursor.Passed()}
	return r.pass()
}

func (r *recorder) Idle() error { return r.sink.idle() }

func (r *recorder) pass() error {
	r.next.undone, r.rollbacks = r.rollbacks != r.cursor.Rollbacks(), r.cursor.Rollbacks()
	return r.sink.take(&r.next)
}
