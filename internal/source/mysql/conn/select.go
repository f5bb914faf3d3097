package conn

import (
	"context"
	"fmt"
	"math/big"
	"net"
	"regexp"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/internal/row"
)

// maxSelectBytes bounds the answer to a Select.
const maxSelectBytes = 8 << 20

// ErrTooLarge is wrapped by the error of a Select whose answer was cut off.
var ErrTooLarge = fmt.Errorf("the answer is larger than %d bytes", maxSelectBytes)

// Selection is the answer to a Select. Of a column's type it tells only the kind: number, bit, JSON, binary or text.
type Selection struct {
	Columns []row.Column
	Rows    []row.Row
}

// Select is Query for the application's own data, of which there may be any amount. It has its own connections.
// database is the default one.
func (s *Server) Select(ctx context.Context, database, sql string) (Selection, error) {
	return s.selects.selectBounded(ctx, database, sql)
}

// SelectUncommitted also sees changes that are not yet committed, and so may never be.
func (s *Server) SelectUncommitted(ctx context.Context, database, sql string) (Selection, error) {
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

func (p *pool) selectBounded(ctx context.Context, database, sql string) (Selection, error) {
	var found result
	var cutOff bool
	err := p.use(ctx, func(c *conn) (err error) {
		c.meter.left, c.meter.limited = maxSelectBytes, true
		if err := c.within(ctx, patience, func() error { return c.client.UseDB(database) }); err != nil {
			return explain(err, c.address)
		}
		found, err = c.queryWithin(ctx, 2*patience, sql)
		if cutOff = err != nil && c.meter.left <= 0; cutOff {
			return nil // or the pool would try again
		}
		return err
	})
	if cutOff {
		return Selection{}, ErrTooLarge
	}
	selection := Selection{Rows: found.rows}
	for i, name := range found.columns {
		selection.Columns = append(selection.Columns, row.Column{Name: name, Kind: found.kinds[i]})
	}
	return selection, err
}

// meter stops a reply that the client library would read into memory whole.
type meter struct {
	net.Conn
	limited bool
	left    int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.limited && m.left <= 0 {
		return 0, ErrTooLarge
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

var numeral = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$`)

// Literal spells a column's value for a statement, so that it compares exactly, can use an index, and stays a value.
func Literal(column row.Column, value row.Value) string {
	switch {
	case value.State != row.Present:
		return "NULL"
	case column.IsNumber() && numeral.Match(value.Text):
		return string(value.Text)
	case column.Kind == row.BitField:
		return new(big.Int).SetBytes(value.Text).String()
	case column.IsBinary():
		return fmt.Sprintf("_binary X'%x'", value.Text)
	}
	return textLiteral(string(value.Text))
}
