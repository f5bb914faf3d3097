package schema

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

var itemName = row.TableName{Database: "shop", Name: "item"}

func TestOnlyAViewIsTakenForNoTable(t *testing.T) {
	table, cause := parseDefinition("CREATE ALGORITHM=UNDEFINED DEFINER=`a`@`%` SQL SECURITY DEFINER VIEW `item` AS select 1 AS `1`", itemName, statement.Dialect{})
	require.Nil(t, table)
	require.Empty(t, cause)

	for _, sql := range []string{"CREATE PARTITION TABLE `item` (`id` int)", "CREATE TABLE `item` USING parquet", ""} {
		_, cause = parseDefinition(sql, itemName, statement.Dialect{})
		require.Contains(t, cause, "does not understand", sql)
	}
	tables := new(Catalog).With(&Table{Name: itemName, Watched: true, Unsure: true, Unread: cause}).Tables()
	require.Len(t, tables, 1)
	require.Equal(t, cause, tables[0].Unread)
}

func TestATableKeepsItsPointerUntilItChanges(t *testing.T) {
	var c Catalog
	require.NoError(t, json.Unmarshal([]byte(catalogV1), &c))
	require.Same(t, &c.Tables()[0], &c.Tables()[0])

	changed := c.All()[0].Named(c.All()[0].Name)
	changed.Columns = changed.Columns[:1]
	next := c.With(changed)
	require.Len(t, next.Tables()[0].Columns, 1)
	require.Len(t, c.Tables()[0].Columns, 2)
	require.Same(t, c.Tables()[1], next.Tables()[1])
	require.Len(t, next.Without(changed.Name).Tables(), 1)
}

func FuzzDefinition(f *testing.F) {
	const create = "CREATE TABLE `item` (`id` int(4) unsigned zerofill NOT NULL, `a` text(70) CHARSET latin1, `e` enum('x','y '), `s` set('é'), " +
		"`g` char(3) AS (md5(`a`)) STORED, `t` timestamp(6) AS ROW END, `d` decimal(9,2), PRIMARY KEY (`id`), " +
		"CONSTRAINT `k` FOREIGN KEY (`d`) REFERENCES `p` (`id`) ON DELETE CASCADE) DEFAULT CHARSET=utf8mb3 WITH SYSTEM VERSIONING"
	for _, alter := range []string{
		"CONVERT TO CHARACTER SET utf8mb4",
		"MODIFY a tinyblob FIRST, CHANGE e s varchar(9), DROP s, ADD IF NOT EXISTS n bit(3) AFTER id",
		"RENAME COLUMN a TO b, DROP PRIMARY KEY, DROP FOREIGN KEY k, ADD PRIMARY KEY (d)",
	} {
		f.Add(create, alter, true)
		f.Add("CREATE TABLE t (a xtext(5), e blob(99999999999), s ytext)", alter, false)
	}
	f.Fuzz(func(t *testing.T, create, alter string, mariaDB bool) {
		dialect := statement.Dialect{MariaDB: mariaDB}
		table, _ := parseDefinition(create, itemName, dialect)
		if table == nil {
			return
		}
		table.Watched = true
		stored, err := json.Marshal(new(Catalog).With(table))
		require.NoError(t, err)
		var opened Catalog
		require.NoError(t, json.Unmarshal(stored, &opened))
		require.Len(t, opened.Tables(), 1)

		if parsed, ok := statement.Parse("ALTER TABLE t "+alter, statement.Session{Dialect: dialect}).(statement.AlterTable); ok {
			if altered, _ := table.Alter(parsed); altered != nil {
				altered.ReadsLike(table, nil)
			}
		}
	})
}
