package existence

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/source"
)

const maxRowsPerPage = 1000

// scan reads a table in the order of its primary key. Its rows lack the columns that no key of the rule needs.
func (f *filter) scan(ctx context.Context, table *row.Table, pace *rate.Limiter, each func([]row.Row) error) error {
	// A FLOAT does not equal its own text, so a page could skip rows.
	inexact := func(column int) bool {
		return table.Columns[column].Kind == row.Float && table.Columns[column].Bits == 32
	}
	if len(table.PrimaryKey) == 0 || slices.ContainsFunc(table.PrimaryKey, inexact) {
		return fmt.Errorf("table %s needs a primary key without FLOAT; add one, or remove the filter", table.TableName)
	}
	if trouble := f.rule.CheckTable(table); trouble != nil {
		return trouble
	}
	var columns []string
	for _, key := range f.rule.Templates() {
		columns = append(columns, key.Columns(table)...)
	}
	for after := [][]byte(nil); ; {
		if err := pace.WaitN(ctx, pace.Burst()); err != nil {
			return err
		}
		rows, err := f.Source.Page(ctx, source.Page{Table: table, Columns: columns, After: after, Limit: pace.Burst()})
		if err != nil {
			return err
		}
		if err := each(rows); err != nil || len(rows) < pace.Burst() {
			return err
		}
		after = table.KeyOf(rows[len(rows)-1])
	}
}

func (f *filter) members(table *row.Table, rows []row.Row) (members []byte, err error) {
	var text []byte
	for _, key := range f.rule.Templates() {
		renderer := key.Bind(table)
		for _, values := range rows {
			switch text, err = renderer.Render(text, values); {
			case err == nil:
				members = bloom.AppendMember(members, string(text))
			case !errors.Is(err, expression.ErrNull):
				// The cause is left out, as it may quote the row.
				return nil, fmt.Errorf("key %.200q is too long, or its expression fails, for a row of %s; correct the rule", key.String(), table.TableName)
			}
		}
	}
	return members, nil
}
