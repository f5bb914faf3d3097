package follower

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
)

// lookAheadLimit bounds how long the start of a stream is held up by a look ahead, which only serves to avoid a sweep.
const lookAheadLimit = 3 * time.Second

var (
	errArrived = errors.New("the look ahead has arrived")
	errUnclear = errors.New("any table may have been redefined")
)

// lookAhead skims a range of the binlog for DDL. The definitions that it leaves alone hold throughout, so a rule that is added to
// a busy table does not begin with a sweep. If it cannot read the range within the limit, any table counts as redefined.
func lookAhead(ctx context.Context, server *conn.Server, from, until conn.Position, limit time.Duration) *ddlScanner {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s := &ddlScanner{dialect: schema.DialectOf(server), until: until, redefined: map[row.TableName]bool{}, created: map[row.TableName]bool{}}
	if !from.Covers(until) && !errors.Is(read(ctx, server, from, s), errArrived) {
		s.redefined[anyTable] = true
	}
	return s
}

// ddlScanner is the binlog.Handler of a look ahead. It skips rows, and notes the tables that DDL creates or redefines.
type ddlScanner struct {
	dialect            statement.Dialect
	cursor             *binlog.Cursor
	until              conn.Position
	redefined, created map[row.TableName]bool
}

func (s *ddlScanner) Begin(c *binlog.Cursor)                        { s.cursor = c }
func (s *ddlScanner) Table(*rowimage.TableMap) bool                 { return false }
func (s *ddlScanner) Rows(*rowimage.TableMap, rowimage.Event) error { return nil }
func (s *ddlScanner) Unknown(string) error                          { return errUnclear }
func (s *ddlScanner) Cascaded(wire.Cascade) error                   { return nil }
func (s *ddlScanner) Idle() error                                   { return s.Commit() }

func (s *ddlScanner) Commit() error {
	if s.cursor.Done().Covers(s.until) {
		return errArrived
	}
	return nil
}

func (s *ddlScanner) Statement(logged binlog.Statement) error {
	parsed := Parse(logged, s.dialect)
	noted := s.redefined
	if create, ok := parsed.(statement.CreateTable); ok && !create.Replace {
		noted = s.created
	}
	for _, name := range RedefinedBy(parsed) {
		noted[name] = true
	}
	if s.redefined[anyTable] || len(noted) > maxRedefined {
		return errUnclear
	}
	return nil
}

// touches says whether the range may have changed a definition. t may be nil.
func (s *ddlScanner) touches(name row.TableName, t *schema.Table) bool {
	return slices.ContainsFunc(dependenciesOf(name, t), func(name row.TableName) bool { return s.redefined[name] })
}
