package conn

import (
	"context"
	"net"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxSelects bounds the load that Refresh, warm-ups and audits put on the server.
	maxSelects = 3
	// maxFinds bounds that of lookups. Those of one table get only some of it, so that a locked table leaves room for the others.
	maxFinds         = 10
	maxFindsPerTable = 2
)

// Select is Query for the application's own data, of which there may be any amount. It has its own connections.
// database, unless empty, is the default one.
func (s *Server) Select(ctx context.Context, database, sql string) (source.Result, error) {
	found, err := s.run(ctx, s.selects, read{sql: sql, database: database, bounded: true})
	return found.forReader(), err
}

// SelectUncommitted also sees changes that are not yet committed, and so may never be. It is not for MariaDB, which never needs it.
func (s *Server) SelectUncommitted(ctx context.Context, database, sql string) (source.Result, error) {
	found, err := s.run(ctx, s.selects, read{sql: sql, database: database, bounded: true, uncommitted: true})
	return found.forReader(), err
}

// Find is Select for a lookup in one table. Lookups have their own connections, since keys wait for them.
func (s *Server) Find(ctx context.Context, table row.TableName, sql string) ([]row.Row, error) {
	turns := s.findTurns.of(table)
	if wait.Send(ctx, turns, struct{}{}) != nil {
		return nil, markBusy(gaveUp(ctx))
	}
	defer func() { <-turns }()
	found, err := s.run(ctx, s.finds, read{sql: sql, bounded: true})
	return found.rows, err
}

// KeepConnectionForFind opens a connection for Find now, and keeps one from then on.
func (s *Server) KeepConnectionForFind(ctx context.Context) {
	s.keepsFinds.Store(true)
	_ = s.finds.keepOne(ctx) // The upkeep tries again.
}

// tableTurns holds a semaphore for each table that lookups read.
type tableTurns struct{ byTable sync.Map }

func (t *tableTurns) of(table row.TableName) chan struct{} {
	turns, _ := t.byTable.LoadOrStore(table, make(chan struct{}, maxFindsPerTable))
	return turns.(chan struct{})
}

func (r result) forReader() source.Result {
	selection := source.Result{Rows: r.rows}
	for i, name := range r.columns {
		selection.Columns = append(selection.Columns, row.Column{Name: name, Kind: r.kinds[i]})
	}
	return selection
}

// readLimiter cuts off a reply that is too long, since the client library would read it into memory whole.
type readLimiter struct {
	net.Conn
	limited bool
	left    int
}

func (m *readLimiter) Read(p []byte) (int, error) {
	if m.limited && m.left <= 0 {
		return 0, source.ErrTooLarge
	}
	n, err := m.Conn.Read(p)
	m.left -= n
	return n, err
}

func kindOf(field *mysql.Field) row.Kind {
	const binaryCharset = 63
	switch field.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG,
		mysql.MYSQL_TYPE_YEAR, mysql.MYSQL_TYPE_NEWDECIMAL, mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return row.Decimal
	case mysql.MYSQL_TYPE_BIT:
		return row.BitField
	case mysql.MYSQL_TYPE_JSON:
		return row.JSON
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_TIME, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return row.LongText
	}
	if field.Charset == binaryCharset {
		return row.LongBytes
	}
	return row.LongText
}
