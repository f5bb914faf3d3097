package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

const (
	// readLimit is how long the server may wait for one table. MySQL can set no shorter limit on a lock.
	readLimit = time.Second
	// slowRead is how long a table's read may take before the next begins beside it, so that locked tables share one wait.
	slowRead    = 100 * time.Millisecond
	readsAtOnce = 3
)

// Snapshot holds definitions exactly as they are at one position.
type Snapshot struct {
	At conn.Position
	// Tables has the tables that were asked for and their ancestors by foreign keys. One that does not exist is nil.
	Tables map[row.TableName]*Table
	// Unread has those of them whose definition at that position is not known.
	Unread map[row.TableName]Unread
	// Charsets has the default of each database that was asked for and exists.
	Charsets map[string]string
}

// Unread says why a snapshot lacks a table.
type Unread struct {
	// Cause is for people, and goes on from "its definition could not be read: ".
	Cause string
	// Changing says that DDL ran on the table meanwhile, so that another try may well succeed. Latest is then what was read last.
	Changing bool
	Latest   *Table
}

// Altered is for a table that changed while it was read. latest may be nil.
func Altered(latest *Table) Unread {
	return Unread{Cause: "it was being altered", Changing: true, Latest: latest}
}

// Request names the tables of a snapshot: Tables, and the Wanted ones of Databases.
type Request struct {
	Tables    []row.TableName
	Databases []string
	Wanted    func(row.TableName) bool
}

// DialectOf says how a server reads SQL.
func DialectOf(server *conn.Server) statement.Dialect {
	return statement.Dialect{MariaDB: server.Info().MariaDB, FoldNames: server.Info().LowerCaseTableNames != 0}
}

// LoadTables reads the named tables at the head of the binlog.
func LoadTables(ctx context.Context, server *conn.Server, names []row.TableName) (*Snapshot, error) {
	return Load(ctx, server, Request{Tables: names})
}

// LoadDatabases reads the wanted tables of some databases at the head of the binlog.
func LoadDatabases(ctx context.Context, server *conn.Server, databases []string, wanted func(row.TableName) bool) (*Snapshot, error) {
	return Load(ctx, server, Request{Databases: databases, Wanted: wanted})
}

// Load reads the definitions before and after it asks for the head of the binlog. DDL cannot be locked out, so a table's is
// known to hold at that head only if both reads agree. A table that is locked or changing costs only itself.
func Load(ctx context.Context, server *conn.Server, request Request) (*Snapshot, error) {
	earlier, err := read(ctx, server, request, nil)
	if err != nil {
		return nil, err
	}
	head, err := server.Head(ctx)
	if err != nil {
		return nil, err
	}
	if err := server.AwaitVisible(ctx, head); err != nil {
		return nil, err
	}
	request.Tables = slices.AppendSeq(slices.Clone(request.Tables), maps.Keys(earlier.Tables))
	s, err := read(ctx, server, request, earlier.Unread)
	if err != nil {
		return nil, err
	}
	s.At = head
	for name, t := range s.Tables {
		if before, both := earlier.Tables[name]; !both || !reflect.DeepEqual(before, t) {
			delete(s.Tables, name)
			s.Unread[name] = Altered(t)
		}
	}
	maps.DeleteFunc(s.Charsets, func(database, charset string) bool { return earlier.Charsets[database] != charset })
	return s, nil
}

// read reads each table once, but for those that have already failed.
func read(ctx context.Context, server *conn.Server, request Request, failed map[row.TableName]Unread) (*Snapshot, error) {
	s := &Snapshot{Tables: map[row.TableName]*Table{}, Unread: map[row.TableName]Unread{}, Charsets: map[string]string{}}
	maps.Copy(s.Unread, failed)
	names := slices.Clone(request.Tables)
	for _, database := range request.Databases {
		listed, err := s.readDatabase(ctx, server, database)
		if err != nil {
			return nil, err
		}
		names = append(names, slices.DeleteFunc(listed, func(name row.TableName) bool { return !request.Wanted(name) })...)
	}
	asked := map[row.TableName]bool{}
	for name := range failed {
		asked[name] = true
	}
	for len(names) > 0 {
		names = slices.DeleteFunc(names, func(name row.TableName) (again bool) {
			again, asked[name] = asked[name], true
			return again
		})
		var err error
		if names, err = s.readTables(ctx, server, names); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// readDatabase notes a database's character set, and lists its tables.
func (s *Snapshot) readDatabase(ctx context.Context, server *conn.Server, database string) ([]row.TableName, error) {
	found, err := server.Query(ctx, "SELECT default_character_set_name FROM information_schema.schemata WHERE schema_name = ?", database)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	s.Charsets[database] = spelling.CharsetName(string(found[0][0].Text))
	found, err = server.Query(ctx, "SHOW FULL TABLES FROM "+conn.QuoteName(database)+" WHERE Table_type <> 'VIEW'")
	if refused(err, mysql.ER_BAD_DB_ERROR) {
		return nil, nil
	}
	var names []row.TableName
	for _, table := range found {
		names = append(names, DialectOf(server).Fold(row.TableName{Database: database, Name: string(table[0].Text)}))
	}
	return names, err
}

// readTables adds tables to the snapshot, and returns their parents.
func (s *Snapshot) readTables(ctx context.Context, server *conn.Server, names []row.TableName) (parents []row.TableName, err error) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	failed := false
	for _, name := range names {
		done := make(chan struct{})
		group.Go(func() error {
			defer close(done)
			t, cause, err := readTable(ctx, server, name)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				failed = true
			case cause != "":
				s.Unread[name] = Unread{Cause: cause}
			case t == nil:
				s.Tables[name] = nil
			default:
				s.Tables[name], parents = t, append(parents, t.Parents()...)
			}
			return err
		})
		select {
		case <-done:
		case <-time.After(slowRead):
		}
		// A context that ended at the first failure would close the connections of the other reads.
		mu.Lock()
		stop := failed
		mu.Unlock()
		if stop {
			break
		}
	}
	err = group.Wait()
	return parents, err
}

// readTable gives a table, nil if there is none, or the cause for which this one table cannot be read.
//
// It uses SHOW CREATE TABLE, because MariaDB's information_schema hides foreign-key actions from an account that
// can only SELECT, and because it waits for DDL that is logged but not yet committed.
func readTable(ctx context.Context, server *conn.Server, name row.TableName) (t *Table, cause string, err error) {
	limited, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	found, err := server.Query(limited, "SHOW CREATE TABLE "+conn.QuoteTable(name))
	refusal, answered := errors.AsType[*conn.Refusal](err)
	switch {
	case refused(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_VIEW_INVALID):
		return nil, "", nil
	case denied(err):
		// Like information_schema, take a table that the account may not read for one that is not there.
		return nil, "", nil
	case conn.TimedOut(err), err != nil && limited.Err() != nil:
		// If the whole server is silent, it is no use to wait for each table in turn.
		_, err := server.Head(ctx)
		return nil, "it is locked; see SHOW PROCESSLIST for DDL or FLUSH TABLES that waits behind a long query or transaction", err
	case answered:
		return nil, fmt.Sprintf("SHOW CREATE TABLE gave %s", refusal), nil
	case err != nil:
		return nil, "", err
	case len(found) == 0 || len(found[0]) < 2:
		return nil, notUnderstood, nil
	}
	t, cause = parseDefinition(string(found[0][1].Text), name, DialectOf(server))
	return t, cause, nil
}

const notUnderstood = "unstale does not understand what SHOW CREATE TABLE gives for it; please report that output as a bug"

// parseDefinition reads the answer of SHOW CREATE TABLE. A view gives neither a table nor a cause.
func parseDefinition(sql string, name row.TableName, dialect statement.Dialect) (t *Table, cause string) {
	switch parsed := statement.Parse(sql, statement.Session{Dialect: dialect, Database: name.Database}).(type) {
	case statement.DefineView:
		return nil, ""
	case statement.CreateTable:
		if len(parsed.Columns) > 0 {
			return New(parsed, "").Named(name), ""
		}
	}
	return nil, notUnderstood
}

func denied(err error) bool {
	return refused(err, mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR)
}

func refused(err error, codes ...uint16) bool {
	refusal, ok := errors.AsType[*conn.Refusal](err)
	return ok && slices.Contains(codes, refusal.Code)
}
