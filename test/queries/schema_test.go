package queries

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	tableCount = 5
	// Numbers are from 0 to below numberCount, so that most joins find some row.
	numberCount = 5
)

// texts are alike under some collations, and "01" is alike to the number 1.
var texts = []string{"é", "e", "x", "X", "y", "y ", "1", "01"}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// schema makes tables with the same column names, and types, keys and collations of their own.
func (d dice) schema() string {
	collations := []string{"utf8mb4_general_ci", "utf8mb4_bin", "utf8mb4_unicode_ci", "latin1_swedish_ci"}
	usual := pick(d, collations...)
	var statements []string
	for i := range tableCount {
		collation := usual
		if d.chance(10) {
			collation = pick(d, collations...)
		}
		parts := []string{
			"id INT NOT NULL", "a INT", "b " + pick(d, "INT", "INT", "BIGINT UNSIGNED", "TINYINT", "DECIMAL(4,0)"),
			"s VARCHAR(10) COLLATE " + collation, "flag TINYINT", "state ENUM('on', 'off') COLLATE " + usual, "n INT",
		}
		key := "PRIMARY KEY (id)"
		if i > 1 {
			key = pick(d, key, key, "KEY (id)", "PRIMARY KEY (id, flag)")
		}
		parts = append(parts, key)
		if i > 0 && d.chance(30) {
			parts = append(parts, fmt.Sprintf("FOREIGN KEY (a) REFERENCES t%d (id) ON DELETE %s ON UPDATE CASCADE", d.IntN(min(i, 2)), pick(d, "CASCADE", "SET NULL")))
		}
		statements = append(statements, fmt.Sprintf("CREATE TABLE t%d (%s)", i, strings.Join(parts, ", ")))
		for range numberCount + 3 {
			statements = append(statements, d.insert(i))
		}
	}
	return strings.Join(statements, "; ")
}

func (d dice) value(column string) string {
	switch {
	case column == "flag":
		return pick(d, "0", "1", "1")
	case column != "id" && d.chance(10):
		return "NULL"
	case column == "s":
		return "'" + pick(d, texts...) + "'"
	case column == "state":
		return pick(d, "'on'", "'on'", "'off'")
	}
	return fmt.Sprint(d.IntN(numberCount))
}

var columnNames = []string{"id", "a", "b", "s", "flag", "state", "n"}

func (d dice) insert(table int) string {
	var values []string
	for _, column := range columnNames {
		values = append(values, d.value(column))
	}
	return fmt.Sprintf("INSERT IGNORE INTO t%d VALUES (%s)", table, strings.Join(values, ", "))
}

// write changes a row or two. IGNORE lets one that breaks a constraint do nothing.
func (d dice) write() string {
	table, column := d.IntN(tableCount), pick(d, "id", "a", "a", "b", "b", "s", "flag", "state", "n")
	which := fmt.Sprintf("WHERE id >= %d ORDER BY %s, a, b, n, s, flag, state LIMIT %d", d.IntN(numberCount), pick(d, "id", "id DESC"), pick(d, 1, 1, 1, 2))
	switch d.IntN(10) {
	case 0, 1, 2:
		return d.insert(table)
	case 3:
		return fmt.Sprintf("DELETE IGNORE FROM t%d %s", table, which)
	}
	return fmt.Sprintf("UPDATE IGNORE t%d SET %s = %s %s", table, column, d.value(column), which)
}
