package conn

import (
	"context"
	"net"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

// Select is Query for the application's own data, of which there may be any amount. It has its own connections.
// database is the default one.
func (s *Server) Select(ctx context.Context, database, sql string) (source.Result, error) {
	return s.selects.selectBounded(ctx, database, sql)
}

// SelectUncommitted also sees changes that are not yet committed, and so may never be.
func (s *Server) SelectUncommitted(ctx context.Context, database, sql string) (source.Result, error) {
	return s.dirtyReads.selectBounded(ctx, database, sql)
}

func (s *Server) dialUncommitted(ctx context.Context) (*conn, error) {
	c, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.query(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (p *pool) selectBounded(ctx context.Context, database, sql string) (source.Result, error) {
	var found result
	var cutOff bool
	err := p.use(ctx, func(c *conn) (err error) {
		c.readLimiter.left, c.readLimiter.limited = source.MaxAnswerBytes, true
		if err := c.within(ctx, silenceTimeout, func() error { return c.client.UseDB(database) }); err != nil {
			return explain(err, c.address)
		}
		found, err = c.queryWithin(ctx, 2*silenceTimeout, sql)
		if cutOff = err != nil && c.readLimiter.left <= 0; cutOff {
			return nil // or the pool would try again
		}
		return err
	})
	if cutOff {
		return source.Result{}, source.ErrTooLarge
	}
	selection := source.Result{Rows: found.rows}
	for i, name := range found.columns {
		selection.Columns = append(selection.Columns, row.Column{Name: name, Kind: found.kinds[i]})
	}
	return selection, err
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
