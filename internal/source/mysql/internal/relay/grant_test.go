package relay

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

func TestAStatementIsConfinedToTheGrantedDatabases(t *testing.T) {
	const nothing, miss, same = "", "not a statement", "="
	const masked = "`(not granted) `.`(not granted) `"
	dialect := statement.Dialect{FoldNames: true}
	parse := func(sql string) statement.Statement {
		return statement.Parse(sql, statement.Session{Dialect: dialect, Database: "other"})
	}
	for sql, want := range map[string]string{
		"TRUNCATE SHOP.a":                                      same,
		"TRUNCATE a":                                           nothing,
		"DROP TABLE a, shop.b, c":                              "DROP TABLE shop.b",
		"DROP DATABASE other":                                  nothing,
		"DROP DATABASE shop":                                   same,
		"CREATE DATABASE third":                                nothing,
		"RENAME TABLE a TO b, shop.c TO more.d":                "RENAME TABLE shop.c TO more.d",
		"RENAME TABLE a TO shop.b":                             miss,
		"RENAME TABLE a TO b":                                  nothing,
		"ALTER TABLE a ADD b INT":                              nothing,
		"ALTER TABLE shop.a RENAME b":                          miss,
		"ALTER TABLE a EXCHANGE PARTITION p WITH TABLE shop.b": miss,
		"ALTER TABLE shop.a ADD FOREIGN KEY (b) REFERENCES other.c(d) ON DELETE CASCADE":      "ALTER TABLE shop.a ADD FOREIGN KEY (b) REFERENCES " + masked + " ON DELETE CASCADE",
		"CREATE TABLE shop.a(b INT, FOREIGN KEY (b) REFERENCES more.c(d) ON DELETE SET NULL)": same,
		"CREATE TABLE shop.a LIKE b":                                          "CREATE TABLE shop.a LIKE " + masked,
		"CREATE TABLE a SELECT * FROM shop.b":                                 nothing,
		"CREATE TABLE a SELECT shop.f()":                                      miss,
		"CREATE VIEW shop.v AS SELECT * FROM a":                               "CREATE VIEW shop.v AS SELECT * FROM " + masked,
		"CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW DELETE FROM shop.b":  nothing,
		"CREATE TRIGGER t AFTER INSERT ON shop.a FOR EACH ROW CALL other.p()": "CREATE TRIGGER t AFTER INSERT ON shop.a FOR EACH ROW CALL " + masked + "()",
		"UPDATE shop.a SET b = 1":                                             same,
		"UPDATE shop.a SET b = f()":                                           miss,
		"UPDATE a SET b = 1":                                                  miss,
		"UPDATE mysql.rds_heartbeat2 SET b = 1":                               nothing,
	} {
		var expected statement.Statement
		switch want {
		case same:
			expected = parse(sql)
		case nothing:
		default:
			expected = parse(want)
		}
		confined := newGrant([]string{"Shop", "more"}, dialect).confine(binlog.Statement{Database: "other", SQL: sql, Parsed: parse(sql)})
		assert.Equal(t, binlog.Statement{Parsed: expected}, confined, sql)
	}
}

func TestAWriteThatTheServerPlacesElsewhereIsNoMiss(t *testing.T) {
	write := statement.Parse("UPDATE a SET b = 1", statement.Session{Database: "other"})
	g := newGrant([]string{"shop"}, statement.Dialect{})
	assert.Nil(t, g.confine(binlog.Statement{Databases: []string{"other"}, Parsed: write}).Parsed)
	assert.Equal(t, binlog.Statement{Databases: []string{"shop"}, Parsed: statement.Unknown{}},
		g.confine(binlog.Statement{Databases: []string{"other", "shop"}, Parsed: write}))
}
