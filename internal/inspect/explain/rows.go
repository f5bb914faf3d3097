package explain

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/source"
)

// MaxRows is the most rows that Rows explains.
const MaxRows = 20

// Rows explains the rows that have the given values: each COLUMN=VALUE, or else the next value of the primary key. If
// there is no such row, it explains one with just those values, since "not found" may be cached.
func (e *Explainer) Rows(ctx context.Context, table *row.Table, selectors []string) (reports []Report, found bool, err error) {
	tables := e.head.Schema.Tables()
	for _, rule := range e.rules.Affected(table.TableName, nil) {
		if misfit := rule.Check(tables); misfit != nil {
			return nil, false, misfit
		}
	}
	wanted, err := parseSelectors(table, selectors)
	if err != nil {
		return nil, false, err
	}
	binding := e.rules.Bind(table, tables...)
	count, rows, err := e.source.Find(ctx, matchFor(table, binding.Needs(), wanted))
	if err != nil {
		return nil, false, err
	}
	for values := range rows {
		reports = append(reports, e.report(ctx, table, binding, tables, nil, values))
	}
	if count > 0 {
		return reports, true, nil
	}
	imagined := e.report(ctx, table, binding, tables, nil, wanted)
	imagined.Notes = []string{"there is no such row; only the keys that follow from the given values are shown"}
	return []Report{imagined}, false, nil
}

// parseSelectors gives a row in which the columns that are not named are absent.
func parseSelectors(table *row.Table, selectors []string) (row.Row, error) {
	wanted, primaryKey := make(row.Row, len(table.Columns)), table.PrimaryKey
	for _, selector := range selectors {
		name, text, named := strings.Cut(selector, "=")
		index := table.Find(name)
		switch {
		case named && index < 0:
			return nil, fmt.Errorf("table %s has no column %q; give COLUMN=VALUE", table.TableName, name)
		case !named && len(primaryKey) == 0:
			return nil, fmt.Errorf("no column of the primary key of %s is left for %q; give COLUMN=VALUE", table.TableName, selector)
		case !named:
			index, primaryKey, text = primaryKey[0], primaryKey[1:], selector
		}
		column, value := table.Columns[index], []byte(text)
		if digits, inHex := strings.CutPrefix(text, "0x"); inHex && column.IsBinary() {
			var err error
			if value, err = hex.DecodeString(digits); err != nil {
				return nil, fmt.Errorf("the value of %q: %w", column.Name, err)
			}
		}
		// The server would take a word for the number 0.
		if column.IsNumber() && !pattern.Fits(pattern.OfColumn(column), text) {
			return nil, fmt.Errorf("column %q is of type %s, and cannot hold %q; give its value as SELECT shows it, or COLUMN=VALUE for another column",
				column.Name, column.Type, text)
		}
		wanted[index] = row.Value{Text: value, State: row.Present}
	}
	return wanted, nil
}

func matchFor(table *row.Table, needs []row.Need, wanted row.Row) source.Match {
	match := source.Match{Table: table, Columns: slices.Concat(table.PrimaryKey, row.Spelt(needs)), Values: [][]string{nil}, Limit: MaxRows}
	for i, value := range wanted {
		if value.State == row.Present {
			match.By, match.Values[0] = append(match.By, i), append(match.Values[0], string(value.Text))
		}
	}
	return match
}
