package wire

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

type kept struct{ statements []binlog.Statement }

func (*kept) Begin(*binlog.Cursor)                          {}
func (*kept) Table(*rowimage.TableMap) bool                 { return true }
func (*kept) Rows(*rowimage.TableMap, rowimage.Event) error { return nil }
func (*kept) Unknown(string) error                          { return nil }
func (*kept) Cascaded(Cascade) error                        { return nil }
func (*kept) Commit() error                                 { return nil }
func (*kept) Idle() error                                   { return nil }

func (k *kept) Statement(s binlog.Statement) error {
	k.statements = append(k.statements, s)
	return nil
}

func framesOf(t testing.TB, statements ...binlog.Statement) []byte {
	var e Encoder
	e.Plan(conn.Plan{GTIDs: new(gtid.Set)})
	for _, s := range statements {
		require.True(t, e.Statement(s), "%+v", s)
	}
	return e.Chunk()[lengthSize:]
}

func TestAStatementArrivesAsItWasParsed(t *testing.T) {
	var sent []binlog.Statement
	for _, sql := range []string{
		"CREATE TABLE a(id INT UNSIGNED ZEROFILL PRIMARY KEY, b ENUM('x', '\xff') COLLATE latin1_bin, c INT AS (id + 1), FOREIGN KEY (c) REFERENCES d(e) ON DELETE CASCADE)",
		"CREATE TABLE a SELECT 1", "ALTER TABLE a CHANGE b c DECIMAL(9, 2) AFTER d, DROP FOREIGN KEY e, RENAME f", "RENAME TABLE a TO b, c TO d",
		"DROP TEMPORARY TABLE a", "TRUNCATE a", "CREATE DATABASE IF NOT EXISTS a", "DROP DATABASE a", "DROP TRIGGER a", "UPDATE a SET b = f()",
		"CREATE TRIGGER a AFTER INSERT ON b FOR EACH ROW DELETE FROM c", "CREATE VIEW a AS SELECT * FROM b",
	} {
		sent = append(sent, binlog.Statement{
			Database: "shop", Databases: []string{"shop"}, ServerCollation: 8, Parsed: statement.Parse(sql, statement.Session{Database: "shop"}),
		})
	}
	var got kept
	require.NoError(t, (&decoder{handler: &got}).chunk(framesOf(t, sent...)))
	require.Equal(t, sent, got.statements)
}

func FuzzChunk(f *testing.F) {
	f.Add(framesOf(f, binlog.Statement{Parsed: statement.DropProgram{}}))
	f.Add(append(framesOf(f), tableFrame, 0, 6, 1, 'a', 0, 1, 'b', 0, seeFrame, 1, 1, 1, rowsFrame, 0, firstPart, 1, 0, passFrame, 1, 1, 1, 1, 0, 0, 0))
	f.Fuzz(func(t *testing.T, frames []byte) {
		d := decoder{handler: new(kept)}
		if err := d.chunk(frames); err == nil && len(frames) > 0 {
			require.NotNil(t, d.cursor, "frames were taken before a plan")
		}
	})
}
