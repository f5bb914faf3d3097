package rules

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	// MaxCombinations bounds the product of the numbers of values in a rule's each.
	MaxCombinations = 4096
	// maxEachBytes bounds what each may add to one batch.
	maxEachBytes = 16 << 20
)

var errEachTooLarge = fmt.Errorf("the keys that each gives pass %d MiB", maxEachBytes>>20)

// compileEach gives a column for each entry, with its values as the Domain.
func compileEach(entries []v1alpha1.Each) (columns []row.Column, err error) {
	combinations := int64(1)
	for _, entry := range entries {
		count, isRange := int64(len(entry.Values)), entry.From != nil && entry.To != nil
		if isRange {
			count = int64(*entry.To) - int64(*entry.From) + 1
		}
		switch {
		case isRange == (len(entry.Values) > 0) || (entry.From == nil) != (entry.To == nil):
			return nil, fmt.Errorf("each %q needs either from and to, or values", entry.Name)
		case count < 1:
			return nil, fmt.Errorf("each %q goes from %d down to %d; swap them", entry.Name, *entry.From, *entry.To)
		case (&row.Table{Columns: columns}).Find(entry.Name) >= 0:
			return nil, fmt.Errorf("each has %q twice; remove one", entry.Name)
		}
		if combinations *= count; combinations > MaxCombinations {
			return nil, fmt.Errorf("each gives %d combinations or more, and the limit is %d; list fewer values, or use the effect deletePrefix or raiseCounter",
				combinations, MaxCombinations)
		}
		columns = append(columns, columnOf(entry, int(count)))
	}
	return columns, nil
}

func columnOf(entry v1alpha1.Each, count int) row.Column {
	column := row.Column{Name: entry.Name, Kind: row.Integer, Bits: 64, Type: "each"}
	for i := range count {
		if entry.From != nil {
			column.Domain = append(column.Domain, strconv.Itoa(int(*entry.From)+i))
			continue
		}
		text := entry.Values[i].Text
		number, _ := strconv.ParseInt(text, 10, 64) // what is no number gives another text
		if column.Domain = append(column.Domain, text); strconv.FormatInt(number, 10) != text {
			column.Kind = row.LongText
		}
	}
	return column
}

// shareEach tells the rule's keys, and those of its lookups, which of their placeholders are no columns.
func (r *Rule) shareEach(columns []row.Column, spent *budget) error {
	for _, column := range columns {
		used := false
		for _, key := range r.allKeys {
			if !containsFold(key.Mentions(), column.Name) {
				continue
			}
			if key.Value != nil {
				return fmt.Errorf("value %.200q has #{%s} of each, and a value belongs to one row; list it under keys", key, column.Name)
			}
			key.each, used = append(key.each, column), true
			// A sweep keeps every value for every key.
			if err := spent.spend(len(column.Domain)); err != nil {
				return err
			}
		}
		if !used {
			return fmt.Errorf("each has %q, which no key uses; put #{%s} in a key, or remove it", column.Name, column.Name)
		}
	}
	if len(columns) > 0 && r.Filter != nil {
		return errors.New("a filter holds the keys of rows, so its rule cannot have each; remove one of them")
	}
	return nil
}

// withEach adds the key's columns of each to a table, which may be nil. They hide the table's columns of the same names.
func (k *Key) withEach(table *row.Table) *row.Table {
	if len(k.each) == 0 {
		return table
	}
	var extended row.Table
	if table != nil {
		extended = *table
	}
	extended.Columns = slices.Concat(extended.Columns, k.each)
	for i := range len(extended.Columns) - len(k.each) {
		if k.fromEach(extended.Columns[i].Name) {
			extended.Columns[i].Name = ""
		}
	}
	return &extended
}

func (k *Key) fromEach(name string) bool {
	return slices.ContainsFunc(k.each, func(column row.Column) bool { return strings.EqualFold(column.Name, name) })
}

// emitEach is emitKey for every combination of the key's each. Rows that give the same keys, as all rows of a paged list do, give
// them once in a batch.
func (b *Binding) emitEach(rule *Rule, key *boundKey, before, after row.Row, out *effect.List) (failure error) {
	for _, values := range [...]row.Row{before, after} {
		if values == nil {
			continue
		}
		b.operand = b.operand[:0]
		for _, column := range key.columns {
			b.operand = append(b.operand, byte(values[column].State))
			if values[column].State == row.Present {
				b.operand = effect.AppendPart(b.operand, values[column].Text)
			}
		}
		out.Once(key, b.operand, func() {
			if err := b.combine(rule, key, slices.Clip(values), out); err != nil {
				failure = err
			}
		})
	}
	return failure
}

// combine adds the values of the next column of each to the row, in turn.
func (b *Binding) combine(rule *Rule, key *boundKey, values row.Row, out *effect.List) (failure error) {
	switch done := len(values) - len(b.table.Columns); {
	case out.Size() > maxEachBytes:
		return errEachTooLarge
	case done == len(key.each):
		return b.emitKey(rule, key, nil, values, out)
	default:
		values = append(values, row.Value{State: row.Present})
		last := &values[len(values)-1]
		for _, text := range key.each[done].Domain {
			last.Text = append(last.Text[:0], text...)
			if err := b.combine(rule, key, slices.Clip(values), out); err != nil {
				failure = err
			}
		}
		return failure
	}
}
