package binlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const createItem = "CREATE TABLE item(id INT PRIMARY KEY, pad LONGBLOB)"

var errEnough = errors.New("read enough")

// recorder writes down what it is handed, and stops at a position. It wants tables named item.
type recorder struct {
	cursor *Cursor
	until  conn.Position
	// onRows, unless nil, runs before each rows event is recorded.
	onRows func() error

	log        []string
	statements []Statement
	// commits holds Done at each Commit.
	commits []conn.Position
	open    []string
}

func (r *recorder) Begin(c *Cursor)                 { r.cursor = c }
func (r *recorder) Table(m *rowimage.TableMap) bool { return m.Name == "item" }

func (r *recorder) Rows(m *rowimage.TableMap, e rowimage.Event) error {
	if r.onRows != nil {
		if err := r.onRows(); err != nil {
			return err
		}
	}
	if len(e.Body) == 0 {
		r.open = append(r.open, "unread")
		return nil
	}
	table := &row.Table{TableName: m.TableName, Columns: []row.Column{{Name: "id", Type: "int"}, {Name: "pad", Type: "longblob"}}}
	decoder, err := rowimage.NewDecoder(m, table, []row.Need{row.Spell, row.Skip})
	if err != nil {
		return err
	}
	return decoder.Decode(e, func(before, after row.Row) error {
		switch {
		case before == nil:
			r.open = append(r.open, "+"+string(after[0].Text))
		case after == nil:
			r.open = append(r.open, "-"+string(before[0].Text))
		default:
			r.open = append(r.open, fmt.Sprintf("%s>%s", before[0].Text, after[0].Text))
		}
		return nil
	})
}

func (r *recorder) Statement(s Statement) error {
	r.statements = append(r.statements, s)
	r.open = append(r.open, strings.Fields(s.SQL)[0])
	return nil
}

func (r *recorder) Unknown(cause string) error {
	r.open = append(r.open, "unknown: "+cause)
	return nil
}

func (r *recorder) Commit() error {
	if len(r.open) > 0 {
		r.log = append(r.log, strings.Join(r.open, " "))
		r.commits = append(r.commits, r.cursor.Done())
		r.open = nil
	}
	return nil
}

func (r *recorder) Idle() error {
	if done := r.cursor.Done(); done.File != "" && done.Anchor != (conn.Anchor{}) && done.Covers(r.until) {
		return errEnough
	}
	return nil
}

func connect(t testing.TB, spec v1alpha1.MySQL) *conn.Server {
	t.Helper()
	server, err := conn.Connect(t.Context(), spec, testbed.Secrets())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func head(t testing.TB, server *conn.Server) conn.Position {
	t.Helper()
	p, err := server.Head(t.Context())
	require.NoError(t, err)
	return p
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	t.Cleanup(cancel)
	return ctx
}

// readAll reads from a position to the head. It gives one line for each transaction that did something.
func readAll(t testing.TB, server *conn.Server, from conn.Position) *recorder {
	t.Helper()
	r := &recorder{until: head(t, server)}
	require.ErrorIs(t, Read(patient(t), server, from, r), errEnough)
	require.Empty(t, r.open)
	return r
}

// checkpoint is the head as a reader reaches it.
func checkpoint(t testing.TB, server *conn.Server) conn.Position {
	t.Helper()
	return readAll(t, server, head(t, server)).cursor.Done()
}

func eachFlavor(t *testing.T, flavors []testbed.Flavor, test func(t *testing.T, flavor testbed.Flavor)) {
	for _, flavor := range flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			test(t, flavor)
		})
	}
}
