package queries

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/query"
	"github.com/unstale/unstale/test/testbed"
)

// A condition on text spares rows only under some collations. For each of those, no row that the server accepts may be spared.
func TestTextIsComparedAsTheServerDoes(t *testing.T) {
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			server := testbed.SharedMySQL(t, flavor)
			database := server.Database(t)
			server.Exec(t, database, `CREATE TABLE letter (s VARCHAR(2) CHARACTER SET ascii);
				INSERT INTO letter WITH RECURSIVE n(i) AS (SELECT 32 UNION ALL SELECT i + 1 FROM n WHERE i < 126) SELECT CHAR(i) FROM n;
				INSERT INTO letter SELECT CONCAT(a.s, b.s) FROM letter a, letter b WHERE BINARY a.s IN ('a', 'c', 'C', 'l', 's', ' ', '-');
				INSERT INTO letter VALUES ('')`)
			db := server.Open(t, database)
			nameColumn := map[testbed.Flavor]string{testbed.MySQL84: "collation_name", testbed.MariaDB: "full_collation_name"}[flavor]
			tested := 0
			for _, pair := range pairsOf(t, db, "SELECT character_set_name, "+nameColumn+" FROM information_schema.collation_character_set_applicability") {
				charset, collation := pair[0], pair[1]
				if testsOf(t, collation, "a") == nil {
					continue
				}
				tested++
				converted := fmt.Sprintf("CONVERT(%%s USING %s) COLLATE %s", charset, collation)
				equal := fmt.Sprintf("SELECT a.s, b.s FROM letter a JOIN letter b ON "+converted+" = "+converted, "a.s", "b.s")
				for _, texts := range pairsOf(t, db, equal) {
					require.True(t, testsOf(t, collation, texts[0]).MayPass(row.Row{{Text: []byte(texts[1]), State: row.Present}}), "%q under %s", texts, collation)
				}
			}
			require.Greater(t, tested, 10)
		})
	}
}

func pairsOf(t *testing.T, db *sql.DB, statement string) (pairs [][2]string) {
	lines, err := testbed.Lines(db, statement)
	require.NoError(t, err)
	for _, line := range lines {
		pairs = append(pairs, [2]string(strings.Split(line, "\t")))
	}
	return pairs
}

func testsOf(t *testing.T, collation, constant string) query.Tests {
	quoted := strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(constant)
	parsed, err := query.Parse("SELECT 1 FROM t WHERE s = '"+quoted+"'", query.Context{Database: "d", Fold: strings.ToLower})
	require.NoError(t, err)
	table := &row.Table{Columns: []row.Column{{Name: "s", Kind: row.Text, Collation: collation}}}
	return parsed.Plan(func(row.TableName) *row.Table { return table }, nil).Watches[0].Tests
}
