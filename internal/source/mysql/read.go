package mysql

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

// Page reads rows in the order of their primary key.
func (s *Source) Page(ctx context.Context, p source.Page) ([]row.Row, error) {
	selected := withPrimaryKey(p.Table, p.Columns)
	// The line break ends a comment at the end of the condition.
	rest := fmt.Sprintf("(%s\n) AND %s LIMIT %d", cmp.Or(p.Where, "TRUE"), selected.inOrderAfter(p.After), p.Limit)
	found, err := s.server.Select(ctx, p.Table.Database, selected.statement(rest))
	return selected.widen(found.Rows), err
}

// Run writes each parameter into the statement as a literal.
func (s *Source) Run(ctx context.Context, statement source.Statement) (source.Result, error) {
	var sql strings.Builder
	for i, parameter := range statement.Parameters {
		sql.WriteString(statement.Texts[i] + " " + conn.Literal(parameter.Column, parameter.Value) + " ")
	}
	return s.server.Select(ctx, statement.Database, sql.String()+statement.Texts[len(statement.Parameters)])
}

// RandomKey needs a primary key that begins with a number.
func (s *Source) RandomKey(ctx context.Context, table *row.Table) [][]byte {
	if len(table.PrimaryKey) == 0 || !table.Columns[table.PrimaryKey[0]].IsNumber() {
		return nil
	}
	found, err := s.server.Select(ctx, table.Database, fmt.Sprintf("SELECT FLOOR(MIN(%[1]s) + (MAX(%[1]s) - MIN(%[1]s)) * %[2]f) FROM %[3]s",
		conn.QuoteName(table.Columns[table.PrimaryKey[0]].Name), rand.Float64(), conn.QuoteTable(table.TableName)))
	if err != nil || found.Rows[0][0].State != row.Present {
		return nil
	}
	return [][]byte{found.Rows[0][0].Text}
}

// EstimateRows reads the server's statistics.
func (s *Source) EstimateRows(ctx context.Context, database string) map[row.TableName]int64 {
	name := conn.Literal(row.Column{Kind: row.LongText}, row.Value{Text: []byte(database), State: row.Present})
	found, _ := s.server.Select(ctx, "", "SELECT table_name, table_rows FROM information_schema.tables WHERE table_schema = "+name)
	sizes := map[row.TableName]int64{}
	for _, values := range found.Rows {
		rows, _ := strconv.ParseInt(string(values[1].Text), 10, 64) // NULL counts as none
		sizes[row.TableName{Database: database, Name: string(values[0].Text)}] = rows
	}
	return sizes
}

// Refine finds MariaDB's JSON columns, which it keeps as LONGTEXT with a constraint.
func (s *Source) Refine(ctx context.Context, table *row.Table) (*row.Table, error) {
	if !s.server.Info().MariaDB {
		return table, nil
	}
	created, err := s.server.Select(ctx, "", "SHOW CREATE TABLE "+conn.QuoteTable(table.TableName))
	if err != nil {
		return nil, err
	}
	refined := *table
	refined.Columns = slices.Clone(table.Columns)
	for i, column := range refined.Columns {
		if strings.Contains(string(created.Rows[0][1].Text), "CHECK (json_valid("+conn.QuoteName(column.Name)+"))") {
			refined.Columns[i].Kind = row.JSON
		}
	}
	return &refined, nil
}
