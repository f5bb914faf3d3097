package rowimage_test

import (
	"context"
	"database/sql"
	"encoding/binary"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	testbed.Main(m)
}

// server is one lax session on a server of its own, and the tail of that server's binlog.
type server struct {
	*testbed.MySQL
	database string
	session  *sql.Conn
	reader   *client.Conn
	source   *conn.Server
	binlog   *os.File
	// format is the event that go-mysql must read before any other.
	format []byte
}

func startServer(t testing.TB, flavor testbed.Flavor) *server {
	s := &server{MySQL: testbed.StartMySQL(t, flavor, "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=OFF")}
	s.database = s.Database(t)
	var err error
	s.session, err = s.Open(t, s.database).Conn(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { s.session.Close() })
	s.reader, err = client.Connect(s.Address, testbed.User, testbed.Password, "")
	require.NoError(t, err)
	t.Cleanup(func() { s.reader.Close() })
	_, err = s.reader.Execute("SET NAMES utf8mb4, time_zone = '+00:00'")
	require.NoError(t, err)
	s.connect(t)
	t.Cleanup(func() { s.source.Close() })

	file, _ := s.Head(t)
	s.binlog, err = os.Open(filepath.Join(s.DataDir(), file))
	require.NoError(t, err)
	t.Cleanup(func() { s.binlog.Close() })
	_, err = s.binlog.Seek(int64(len(replication.BinLogFileHeader)), io.SeekStart)
	require.NoError(t, err)
	s.format = s.newEvents(t)[0]
	s.run(t, "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+05:45'")
	return s
}

func (s *server) connect(t require.TestingT) {
	var err error
	s.source, err = conn.Connect(context.Background(), s.Spec(s.database), testbed.Secrets())
	require.NoError(t, err)
}

func (s *server) isMariaDB() bool { return s.Flavor == testbed.MariaDB }

// definition loads the table t, as a syncer would.
func (s *server) definition(t require.TestingT) *row.Table {
	name := row.TableName{Database: s.database, Name: "t"}
	snapshot, err := schema.LoadTables(context.Background(), s.source, []row.TableName{name})
	require.NoError(t, err)
	return snapshot.Tables[name].Row()
}

func (s *server) newEvents(t require.TestingT) (events [][]byte) {
	data, err := io.ReadAll(s.binlog)
	require.NoError(t, err)
	for len(data) > 0 {
		size := binary.LittleEndian.Uint32(data[9:])
		events, data = append(events, data[:size]), data[size:]
	}
	return events
}

// logged is what some statements on one table wrote to the binlog.
type logged struct {
	tableMap *rowimage.TableMap
	events   []rowimage.Event
	raw      [][]byte
}

var kinds = map[replication.EventType]rowimage.Kind{
	replication.WRITE_ROWS_EVENTv1: rowimage.Insert, replication.WRITE_ROWS_EVENTv2: rowimage.Insert,
	replication.UPDATE_ROWS_EVENTv1: rowimage.Update, replication.UPDATE_ROWS_EVENTv2: rowimage.Update,
	replication.DELETE_ROWS_EVENTv1: rowimage.Delete, replication.DELETE_ROWS_EVENTv2: rowimage.Delete,
	replication.PARTIAL_UPDATE_ROWS_EVENT: rowimage.PartialUpdate,
}

func (s *server) run(t require.TestingT, statements string) (l logged) {
	_, err := s.session.ExecContext(context.Background(), statements)
	require.NoError(t, err, "%.3000s", statements)
	for _, event := range s.newEvents(t) {
		const tableIDAndFlags = 8
		eventType := replication.EventType(event[4])
		kind, hasRows := kinds[eventType]
		if !hasRows && eventType != replication.TABLE_MAP_EVENT {
			continue
		}
		l.raw = append(l.raw, event)
		body := event[replication.EventHeaderSize+tableIDAndFlags : len(event)-replication.BinlogChecksumLength]
		if !hasRows {
			l.tableMap, err = rowimage.ParseTableMap(body, s.isMariaDB())
			require.NoError(t, err)
			continue
		}
		if !s.isMariaDB() {
			body = body[binary.LittleEndian.Uint16(body):]
		}
		l.events = append(l.events, rowimage.Event{Kind: kind, Body: body})
	}
	return l
}

// value is a row.Value that outlives its callback, and prints legibly.
type value struct {
	State row.State
	Text  string
}

func present(text string) value { return value{row.Present, text} }

type change struct{ before, after []value }

func (l logged) decode(t require.TestingT, table *row.Table, needs ...row.Need) (changes []change) {
	keep := func(r row.Row) (kept []value) {
		for _, v := range r {
			kept = append(kept, value{v.State, string(v.Text)})
		}
		return kept
	}
	decoder, err := rowimage.NewDecoder(l.tableMap, table, needs)
	require.NoError(t, err)
	for _, event := range l.events {
		require.NoError(t, decoder.Decode(event, func(before, after row.Row) error {
			changes = append(changes, change{keep(before), keep(after)})
			return nil
		}))
	}
	return changes
}

// selectAll gives the text that SELECT sends. The driver would parse numbers, and so drop their padding.
func (s *server) selectAll(t require.TestingT, table *row.Table) (all [][]value) {
	var names []string
	for _, c := range table.Columns {
		names = append(names, c.Name)
	}
	result, err := s.reader.Execute("SELECT " + strings.Join(names, ", ") + " FROM " + table.String() + " ORDER BY id")
	require.NoError(t, err)
	for _, data := range result.RowDatas {
		var values []value
		for len(data) > 0 {
			text, null, size, err := mysql.LengthEncodedString(data)
			require.NoError(t, err)
			if data = data[size:]; null {
				values = append(values, value{State: row.Null})
			} else {
				values = append(values, present(string(text)))
			}
		}
		all = append(all, values)
	}
	return all
}
