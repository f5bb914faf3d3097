// Package binlog reads the source's binlog and hands it on as transactions.
package binlog

import (
	"context"
	"io"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Handler receives the stream, in order, on the goroutine that called Read.
type Handler interface {
	// Begin is called once, before anything else.
	Begin(*Cursor)
	// Table says whether a table's rows are wanted. It is called before a table map's first rows, and again after any Statement,
	// Unknown or Cursor.AskAgain. Equal maps are mostly the same pointer.
	Table(m *rowimage.TableMap) (wanted bool)
	// Rows gets the rows of wanted tables, which are valid only during the call. Those of an XA transaction come when
	// it commits. Rows that a savepoint rolled back may come too. An event too large to hold comes with an empty Body.
	Rows(m *rowimage.TableMap, e rowimage.Event) error
	// Statement gets every statement but transaction control.
	Statement(s Statement) error
	// Unknown says that anything may have changed. The cause is for people, and holds no data.
	Unknown(cause string) error
	// Commit says that a transaction ended, or that the position moved between transactions.
	Commit() error
	// Idle says that nothing more is buffered, also within a transaction. It comes at least once a second.
	Idle() error
}

// Statement is SQL as the client sent it.
type Statement struct {
	// Database is the session's default database, if it had one.
	Database string
	// Databases, where MySQL gives them, hold every table that a write used, also through triggers, views and routines.
	Databases []string
	// SQL is in the character set of ClientCollation, unless ByServer says that the server is likely to have written it, in UTF-8.
	SQL      string
	ByServer bool
	SQLMode  uint64
	// ImplicitTimestamps says that explicit_defaults_for_timestamp was off.
	ImplicitTimestamps bool
	// ClientCollation and ServerCollation are the IDs of the session's character_set_client and collation_server; 0 is unknown.
	ClientCollation, ServerCollation uint16
	// Parsed stands in for SQL in a statement from a relay.
	Parsed statement.Statement
}

// Read streams from a position until ctx ends, the connection fails or h returns an error, which it returns as it is.
// It never reconnects: after a failure, ask the source where to resume.
func Read(ctx context.Context, server *conn.Server, from conn.Position, h Handler) error {
	stream, plan, err := server.Stream(ctx, from, h.Idle)
	if err != nil {
		return err
	}
	defer stream.Close()
	r := newReader(stream, server.Info(), from, plan, h)
	r.checkHistory = func() error { return server.CheckHistory(ctx, r.cursor.Done()) }
	r.cursor.wake = stream.Wake
	return r.run()
}

// events is what the reader needs of a *conn.Stream.
type events interface {
	io.Reader
	Next() (event []byte, whole bool, err error)
	Err() error
	Found()
}
