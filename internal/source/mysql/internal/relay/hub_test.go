package relay

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// link is a conn.Relay without a network.
type link struct {
	hub      *Hub
	database string
	// chunks, unless nil, says after how many chunks each stream breaks.
	chunks  func() int
	streams sync.WaitGroup
	opened  atomic.Int32
}

func (l *link) Ask(ctx context.Context, q conn.Question) (conn.Answer, error) {
	return l.hub.Answer(ctx, []string{l.database}, q)
}

func (l *link) Open(ctx context.Context, s conn.Subscription) (io.ReadCloser, error) {
	from, to := io.Pipe()
	left := -1
	if l.opened.Add(1); l.chunks != nil {
		left = l.chunks()
	}
	l.streams.Go(func() {
		defer to.Close()
		defer context.AfterFunc(ctx, func() { to.Close() })()
		_ = l.hub.Feed(ctx, []string{l.database}, s, func(chunk []byte) error {
			if len(chunk) > len(wire.Heartbeat()) {
				if left--; left == -1 {
					return io.ErrClosedPipe
				}
			}
			_, err := to.Write(chunk)
			return err
		})
	})
	return from, nil
}

func connect(t *testing.T, mysql *testbed.MySQL) *conn.Server {
	server, err := conn.Connect(t.Context(), mysql.Spec(""), testbed.Secrets())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func startHub(t *testing.T, mysql *testbed.MySQL, ringLimit int) *Hub {
	hub, leading := NewHub(connect(t, mysql), mysql.Address, 1), make(chan struct{})
	hub.ring.limit = ringLimit
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = hub.Run(t.Context(), t.Name(), func() {}, func() { close(leading) }) })
	<-leading
	return hub
}

func (l *link) member(t *testing.T, mysql *testbed.MySQL) *conn.Server {
	server, err := conn.ConnectMember(t.Context(), mysql.Spec(l.database), testbed.Secrets(), l)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	t.Cleanup(l.streams.Wait)
	return server
}

var errEnough = errors.New("read enough")

// diary writes down the events of one database, each with all that the cursor says then.
type diary struct {
	server   *conn.Server
	database string
	until    *atomic.Pointer[conn.Position]
	cursor   *binlog.Cursor
	lines    []string
}

func (d *diary) note(format string, args ...any) error {
	seen, done := d.cursor.Seen(), d.cursor.Done()
	d.lines = append(d.lines, fmt.Sprintf(format, args...)+fmt.Sprintln(" at", seen.File, seen.Offset, seen.GTIDs, seen.Time, "after", done.File, done.Offset, done.GTIDs))
	return nil
}

func (d *diary) Begin(c *binlog.Cursor)          { d.cursor = c }
func (d *diary) Table(m *rowimage.TableMap) bool { return m.Database == d.database }
func (d *diary) Unknown(cause string) error      { return d.note("unknown: %s", cause) }
func (d *diary) Cascaded(c wire.Cascade) error   { return d.note("cascade %v", c) }
func (d *diary) Commit() error                   { return nil }

func (d *diary) Rows(m *rowimage.TableMap, e rowimage.Event) error {
	return d.note("%x %d %t %d %x", crc32.ChecksumIEEE(m.AppendTo(nil)), e.Kind, e.CascadesLogged, len(e.Body), crc32.ChecksumIEEE(e.Body))
}

func (d *diary) Statement(s binlog.Statement) error {
	parsed, _ := json.Marshal(follower.Parse(s, schema.DialectOf(d.server)))
	if s.Database != d.database {
		return nil
	}
	return d.note("%s", parsed)
}

func (d *diary) Idle() error {
	if until := d.until.Load(); until != nil && d.cursor.Start().Covers(*until) {
		return errEnough
	}
	return nil
}

func headOf(t *testing.T, server *conn.Server) *conn.Position {
	head, err := server.Head(t.Context())
	require.NoError(t, err)
	return &head
}

// Members break off, fall out of a small ring and share one catch-up stream, also within transactions and within large events.
func TestEachMemberGetsWhatTheBinlogHasOnceAndInOrder(t *testing.T) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			mysql := testbed.SharedMySQL(t, flavor)
			direct, databases := connect(t, mysql), []string{mysql.Database(t), mysql.Database(t), mysql.Database(t)}
			for _, database := range databases {
				mysql.Exec(t, database, "CREATE TABLE item(id INT PRIMARY KEY, pad MEDIUMBLOB); INSERT INTO item VALUES (1, ''), (2, ''), (3, ''), (4, '')")
			}
			var until atomic.Pointer[conn.Position]
			until.Store(headOf(t, direct))
			first := &diary{server: direct, until: &until}
			require.ErrorIs(t, binlog.Read(t.Context(), direct, *until.Load(), first), errEnough)
			from, hub := first.cursor.Done(), startHub(t, mysql, 1<<20)
			until.Store(nil)

			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			var reading sync.WaitGroup
			diaries, failures, links := make([]*diary, len(databases)), make([]error, len(databases)), make([]*link, len(databases))
			for i, database := range databases {
				if links[i] = (&link{hub: hub, database: database}); i > 0 {
					dice := rand.New(rand.NewPCG(uint64(i), 0))
					links[i].chunks = func() int { return 12 + dice.IntN(24) } // more than the largest event
				}
				member := links[i].member(t, mysql)
				diaries[i] = &diary{server: member, database: database, until: &until}
				reading.Go(func() { failures[i] = wire.Read(ctx, member, from, diaries[i]) })
			}
			write(t, mysql, databases)
			until.Store(headOf(t, direct))
			reading.Wait()

			for i, database := range databases {
				require.ErrorIs(t, failures[i], errEnough)
				want := &diary{server: direct, database: database, until: &until}
				require.ErrorIs(t, binlog.Read(ctx, direct, from, want), errEnough)
				require.Greater(t, len(want.lines), 100)
				require.Equal(t, strings.Join(want.lines, ""), strings.Join(diaries[i].lines, ""))
				require.Equal(t, want.cursor.Done().GTIDs, diaries[i].cursor.Done().GTIDs)
			}
			require.Greater(t, links[1].opened.Load(), int32(3))
		})
	}
}

func write(t *testing.T, mysql *testbed.MySQL, databases []string) {
	dice := rand.New(rand.NewPCG(1, 2))
	for turn := range 90 {
		statements := "BEGIN"
		if mysql.Flavor != testbed.MariaDB && turn%4 == 0 {
			statements = "SET binlog_transaction_compression = ON; BEGIN"
		}
		for range 1 + dice.IntN(8) {
			statements += fmt.Sprintf("; UPDATE %s.item SET pad = REPEAT(LEFT(SHA2(CONCAT(id, %d), 256), 32), %d) WHERE id <= %d",
				databases[dice.IntN(len(databases))], dice.Uint32(), 1<<dice.IntN(13), 1+dice.IntN(4))
		}
		switch statements += "; COMMIT"; turn % 15 {
		case 3:
			statements += "; FLUSH NO_WRITE_TO_BINLOG BINARY LOGS"
		case 5, 6, 7:
			statements += fmt.Sprintf("; ALTER TABLE item ADD c%d ENUM('a', 'é') NOT NULL FIRST", turn)
		}
		mysql.Exec(t, databases[turn%len(databases)], statements)
	}
}

// A member can store bytes that look like an event, and then name their offset.
func TestAPositionInsideAnEventIsRefused(t *testing.T) {
	for _, flavor := range []testbed.Flavor{testbed.MySQL80, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			mysql := testbed.StartMySQL(t, flavor, "--binlog-checksum=NONE")
			l := &link{hub: startHub(t, mysql, ringBytes), database: mysql.Database(t)}
			// An event of type 28 is passed over, whatever it holds.
			forged := append([]byte{0, 0, 0, 0, 28, 1, 0, 0, 0, 27, 0, 0, 0, 0, 0, 0, 0, 0x80, 0}, "made up!"...)
			mysql.Exec(t, l.database, fmt.Sprintf("CREATE TABLE item(pad BLOB); INSERT INTO item VALUES (x'%x')", forged))
			member := l.member(t, mysql)
			head := *headOf(t, member)
			content, err := os.ReadFile(filepath.Join(mysql.DataDir(), head.File))
			require.NoError(t, err)
			inside := strings.Index(string(content), string(forged))
			require.Positive(t, inside)

			at := func(file string, offset uint64, anchor conn.Anchor) conn.Position {
				return conn.Position{Server: head.Server, File: file, Offset: offset, Anchor: anchor}
			}
			for _, p := range []conn.Position{
				at(head.File, uint64(inside), conn.Anchor{}), at(head.File, head.Offset, conn.AnchorAt(uint32(inside), forged)),
			} {
				_, gap, err := member.Resume(t.Context(), p)
				require.NoError(t, err)
				require.NotEmpty(t, gap)
			}
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			forgery := conn.Subscription{From: at(head.File, uint64(inside), conn.Anchor{})}
			require.ErrorContains(t, l.hub.Feed(ctx, []string{l.database}, forgery, func([]byte) error { return nil }), "no longer has")
			// With no file, the server reads its first one.
			vetted, _, err := l.hub.boundaries.vet(t.Context(), "", at("", uint64(inside), conn.Anchor{}))
			require.NoError(t, err)
			require.Zero(t, vetted.Offset)

			// The anchor of a rows event would confirm a guess at its last bytes.
			rows := conn.FirstOffset
			for size := 0; rows+size < inside; size = int(binary.LittleEndian.Uint32(content[rows+9:])) {
				rows += size
			}
			vetted, ok, err := l.hub.boundaries.vet(t.Context(), "", at(head.File, head.Offset, conn.Anchor{Offset: uint32(rows), Sum: 1}))
			require.NoError(t, err)
			require.True(t, ok)
			require.Equal(t, at(head.File, head.Offset, conn.Anchor{}), vetted)
		})
	}
}
