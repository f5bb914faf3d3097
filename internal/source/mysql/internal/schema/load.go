package schema

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Snapshot holds definitions exactly as they are at one position.
type Snapshot struct {
	At conn.Position
	// Tables has the tables that were asked for and their ancestors by foreign keys. One that does not exist is nil.
	Tables map[row.TableName]*Table
	// Charsets has the default of each database that was asked for and exists.
	Charsets map[string]string
}

func newSnapshot() *Snapshot {
	return &Snapshot{Tables: map[row.TableName]*Table{}, Charsets: map[string]string{}}
}

// DialectOf says how a server reads SQL.
func DialectOf(server *conn.Server) statement.Dialect {
	return statement.Dialect{MariaDB: server.Info().MariaDB, FoldNames: server.Info().LowerCaseTableNames != 0}
}

// LoadTables reads the named tables at the head of the binlog.
func LoadTables(ctx context.Context, server *conn.Server, names []row.TableName) (*Snapshot, error) {
	return atHead(ctx, server, func(s *Snapshot) error { return s.readTables(ctx, server, names) })
}

// LoadDatabases reads the wanted tables of some databases at the head of the binlog.
func LoadDatabases(ctx context.Context, server *conn.Server, databases []string, wanted func(row.TableName) bool) (*Snapshot, error) {
	return atHead(ctx, server, func(s *Snapshot) error {
		for _, database := range databases {
			names, err := s.readDatabase(ctx, server, database)
			if err != nil {
				return err
			}
			names = slices.DeleteFunc(names, func(name row.TableName) bool { return !wanted(name) })
			if err := s.readTables(ctx, server, names); err != nil {
				return err
			}
		}
		return nil
	})
}

// atHead reads the definitions before and after it asks for the head of the binlog. DDL cannot be locked out, so they are known
// to hold at that head only if both reads agree.
func atHead(ctx context.Context, server *conn.Server, read func(*Snapshot) error) (*Snapshot, error) {
	const attempts = 20
	earlier := newSnapshot()
	if err := read(earlier); err != nil {
		return nil, err
	}
	for range attempts {
		s := newSnapshot()
		head, err := server.Head(ctx)
		if err != nil {
			return nil, err
		}
		if err := server.AwaitVisible(ctx, head); err != nil {
			return nil, err
		}
		if err := read(s); err != nil {
			return nil, err
		}
		if reflect.DeepEqual(earlier, s) {
			s.At = head
			return s, nil
		}
		earlier = s
	}
	return nil, problem.Passing(v1alpha1.ReasonStarting, "the watched tables changed each of the %d times that they were read; waiting for the migration to end", attempts)
}

// readDatabase notes a database's character set, and lists its tables.
func (s *Snapshot) readDatabase(ctx context.Context, server *conn.Server, database string) ([]row.TableName, error) {
	found, err := server.Query(ctx, "SELECT default_character_set_name FROM information_schema.schemata WHERE schema_name = ?", database)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	s.Charsets[database] = spelling.CharsetName(string(found[0][0].Text))
	found, err = server.Query(ctx, "SHOW FULL TABLES FROM "+conn.QuoteName(database)+" WHERE Table_type <> 'VIEW'")
	var names []row.TableName
	for _, table := range found {
		names = append(names, DialectOf(server).Fold(row.TableName{Database: database, Name: string(table[0].Text)}))
	}
	return names, err
}

func (s *Snapshot) readTables(ctx context.Context, server *conn.Server, names []row.TableName) error {
	for _, name := range names {
		if _, seen := s.Tables[name]; seen {
			continue
		}
		t, err := readTable(ctx, server, name)
		if err != nil {
			return err
		}
		if s.Tables[name] = t; t != nil {
			if err := s.readTables(ctx, server, t.Parents()); err != nil {
				return err
			}
		}
	}
	return nil
}

// readTable uses SHOW CREATE TABLE, because MariaDB's information_schema hides foreign-key actions from an account that
// can only SELECT, and because it waits for DDL that is logged but not yet committed.
func readTable(ctx context.Context, server *conn.Server, name row.TableName) (*Table, error) {
	found, err := server.Query(ctx, "SHOW CREATE TABLE "+conn.QuoteTable(name))
	switch {
	case refused(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_VIEW_INVALID):
		return nil, nil
	case denied(err):
		// Like information_schema, take a table that the account may not read for one that is not there.
		return nil, nil
	case err != nil:
		return nil, err
	}
	session := statement.Session{Dialect: DialectOf(server), Database: name.Database}
	create, ok := statement.Parse(string(found[0][1].Text), session).(statement.CreateTable)
	if !ok {
		return nil, nil // a view
	}
	return New(create, "").Named(name), nil
}

func denied(err error) bool {
	return refused(err, mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR)
}

func refused(err error, codes ...uint16) bool {
	refusal, ok := errors.AsType[*conn.Refusal](err)
	return ok && slices.Contains(codes, refusal.Code)
}
