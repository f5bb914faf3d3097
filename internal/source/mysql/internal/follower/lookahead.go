package follower

import (
	"context"
	"errors"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// lookAheadLimit bounds how long streaming is held up by a look ahead, which only serves to avoid a sweep.
const lookAheadLimit = 5 * time.Second

var (
	errArrived = errors.New("the look ahead has arrived")
	errUnclear = errors.New("any table may have been redefined")
)

// lookAhead skims a range of the binlog, and gives a test for the tables that it does not redefine. Their definitions at
// its end hold throughout, so a rule that is added to a busy table does not begin with a sweep.
func lookAhead(ctx context.Context, server *conn.Server, from, until conn.Position) (unchanged func(row.TableName) bool) {
	ctx, cancel := context.WithTimeout(ctx, lookAheadLimit)
	defer cancel()
	s := &ddlScanner{dialect: schema.DialectOf(server), until: until, redefined: map[row.TableName]bool{}}
	arrived := errors.Is(binlog.Read(ctx, server, from, s), errArrived)
	return func(name row.TableName) bool {
		return arrived && !s.redefined[name] && !s.redefined[row.TableName{Database: name.Database}]
	}
}

// ddlScanner is the binlog.Handler of a look ahead. It skips rows, and notes the tables that DDL redefines.
type ddlScanner struct {
	dialect statement.Dialect
	cursor  *binlog.Cursor
	until   conn.Position
	// redefined holds tables, and databases as tables without a name.
	redefined map[row.TableName]bool
}

func (s *ddlScanner) Begin(c *binlog.Cursor)                        { s.cursor = c }
func (s *ddlScanner) Table(*rowimage.TableMap) bool                 { return false }
func (s *ddlScanner) Rows(*rowimage.TableMap, rowimage.Event) error { return nil }
func (s *ddlScanner) Unknown(string) error                          { return errUnclear }
func (s *ddlScanner) Idle() error                                   { return s.Commit() }

func (s *ddlScanner) Commit() error {
	if s.cursor.Done().Covers(s.until) {
		return errArrived
	}
	return nil
}

func (s *ddlScanner) Statement(logged binlog.Statement) error {
	switch parsed := parse(logged, s.dialect).(type) {
	case statement.CreateTable:
		s.redefined[parsed.Name] = s.redefined[parsed.Name] || parsed.Replace
	case statement.AlterTable:
		s.redefined[parsed.Name], s.redefined[parsed.NewName], s.redefined[parsed.Partner] = true, true, true
	case statement.RenameTables:
		for _, rename := range parsed {
			s.redefined[rename.From], s.redefined[rename.To] = true, true
		}
	case statement.DropTables:
		for _, name := range parsed.Tables {
			s.redefined[name] = true
		}
	case statement.DropDatabase:
		s.redefined[row.TableName{Database: parsed.Name}] = true
	case statement.DefineDatabase:
		s.redefined[row.TableName{Database: parsed.Name}] = true
	case statement.Unknown:
		return errUnclear
	}
	return nil
}
