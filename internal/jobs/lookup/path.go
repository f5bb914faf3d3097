package lookup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/query"
	"github.com/unstale/unstale/internal/source"
)

// tuples is a bounded set, in order of arrival. Each member is packed with effect.AppendPart.
type tuples struct {
	packed []string
	has    map[string]bool
	bytes  int
}

func (t *tuples) add(tuple []byte) error {
	if t.has[string(tuple)] {
		return nil
	}
	if t.bytes += len(tuple); len(t.packed) == maxEffects || t.bytes > maxBytes {
		return errTooMany
	}
	packed := string(tuple)
	t.packed, t.has[packed] = append(t.packed, packed), true
	return nil
}

// follow takes the first tuples of a query's path through its steps, and adds the keys at its end to found.
func (r Resolver) follow(ctx context.Context, rule *rules.Rule, id int, packed []string, found *effect.List) (err error) {
	path := rule.Plan(r.Tables).Path(id)
	if path == nil {
		return errors.New("a table's definition changed while a lookup of the query waited")
	}
	for _, step := range path.Steps {
		if packed, err = r.take(ctx, step, packed); err != nil {
			return fmt.Errorf("the lookup in %s: %w", step.Table.Name, err)
		}
	}
	keys := r.Rules.BindPath(rule, path)
	var values row.Row
	for _, tuple := range packed {
		values = values[:0]
		for _, text := range effect.Parts(tuple) {
			values = append(values, row.Value{Text: []byte(text), State: row.Present})
		}
		if keys.Map(values, found, r.Unknown); found.Len() > maxEffects || found.Size() > maxBytes {
			return errTooMany
		}
	}
	return nil
}

// take returns the tuples after a step.
func (r Resolver) take(ctx context.Context, step query.Step, packed []string) ([]string, error) {
	// kept holds, for the values that are looked for, the parts of their tuples that go on.
	kept, values := map[string][][]byte{}, [][]string{}
	for _, tuple := range packed {
		parts := effect.Parts(tuple)
		wanted := pick(parts, step.Match)
		id := string(effect.Pack(wanted...))
		if kept[id] == nil {
			values = append(values, wanted)
		}
		kept[id] = append(kept[id], effect.Pack(pick(parts, step.Keep)...))
	}
	columns, perQuery := slices.Concat(step.Take, step.Tests.Columns()), valuesPerQuery
	switch {
	case len(step.Keep) == 0:
	case step.Alike:
		columns = append(columns, step.By...)
	default:
		perQuery = 1 // only the server can tell which value a row has matched
	}
	slices.Sort(columns)
	match := source.Match{Table: step.Table, Columns: slices.Compact(columns), By: step.By, Limit: maxEffects + 1}
	next, buffer := tuples{has: map[string]bool{}}, []byte(nil)
	err := r.findAll(ctx, match, values, perQuery, errTooMany, func(chunk [][]string, rows iter.Seq[row.Row]) error {
		for selected := range rows {
			if !step.Tests.MayPass(selected) || slices.ContainsFunc(step.Take, func(column int) bool { return selected[column].State == row.Null }) {
				continue
			}
			starts := [][]byte{nil}
			if len(step.Keep) > 0 && step.Alike {
				starts = kept[string(pack(nil, selected, step.By))]
			} else if len(step.Keep) > 0 {
				starts = kept[string(effect.Pack(chunk[0]...))]
			}
			for _, start := range starts {
				buffer = pack(append(buffer[:0], start...), selected, step.Take)
				if err := next.add(buffer); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return next.packed, err
}

func pick(parts []string, places []int) []string {
	picked := make([]string, len(places))
	for i, place := range places {
		picked[i] = parts[place]
	}
	return picked
}

func pack(to []byte, values row.Row, columns []int) []byte {
	for _, column := range columns {
		to = effect.AppendPart(to, values[column].Text)
	}
	return to
}
