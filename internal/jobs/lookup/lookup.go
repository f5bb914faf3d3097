// Package lookup asks the source for the rows that are related to changed ones, and turns them into effects.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// valuesPerQuery is how many changed rows share a query.
	valuesPerQuery = 500
	// maxEffects and maxBytes bound what one batch's lookups may give.
	maxEffects = 200_000
	maxBytes   = 16 << 20
	// The time that a query gets doubles with each attempt: a lock is soon tried again, and a slow query still ends.
	firstQueryLimit = 2 * time.Second
	lastQueryLimit  = 16 * time.Second
	busyPause       = 200 * time.Millisecond
)

var errTooMany = errors.New("the related rows of one batch give too many keys")

// Resolver answers lookups.
type Resolver struct {
	Rules  *rules.Set
	Source source.Reader
	// Tables are the definitions of the related tables.
	Tables []*row.Table
	// Patience is how long a query is tried again while the source is busy.
	Patience time.Duration
	// Unknown is told of each rule whose keys are not all known, with a cause that holds no row values.
	Unknown func(rule *rules.Rule, cause string)
}

// Resolve returns the work for the rows that the lookups find. It holds no further lookups.
func (r Resolver) Resolve(ctx context.Context, requests []effect.Lookup) *effect.List {
	wanted, seen := map[*rules.Lookup][][]string{}, map[effect.Lookup]bool{}
	for _, request := range requests {
		if !seen[request] {
			lookup, values := r.Rules.LookupFor(request)
			wanted[lookup], seen[request] = append(wanted[lookup], values), true
		}
	}
	found := new(effect.List)
	for lookup, values := range wanted {
		if err := r.run(ctx, lookup, values, found); err != nil {
			r.Unknown(lookup.Rule(), fmt.Sprintf("the lookup in %s: %v", lookup.TableName(), err))
		}
	}
	return found
}

func (r Resolver) run(ctx context.Context, lookup *rules.Lookup, values [][]string, found *effect.List) error {
	table, binding := r.Rules.BindLookup(lookup, r.Tables)
	match, err := matchFor(lookup, table, binding)
	if err != nil {
		return err
	}
	for pending := slices.Collect(slices.Chunk(values, valuesPerQuery)); len(pending) > 0; {
		chunk := pending[0]
		pending = pending[1:]
		if slices.ContainsFunc(chunk, func(tuple []string) bool { return len(tuple) != len(match.By) }) {
			return errors.New("a binary value cannot be told from the next")
		}
		match.Values = chunk
		count, rows, err := r.find(ctx, match)
		switch {
		case errors.Is(err, source.ErrTooLarge) && len(chunk) > 1:
			pending = append(pending, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
			continue
		case err != nil:
			return err
		case count > lookup.MaxRows && len(chunk) > 1:
			// The cap is for each changed row, however they happen to be batched.
			pending = append(pending, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
			continue
		case count > lookup.MaxRows:
			return fmt.Errorf("a changed row has over %d related rows; raise maxRows to spare such sweeps", lookup.MaxRows)
		}
		for selected := range rows {
			if binding.Map(nil, selected, found, r.Unknown); found.Len() > maxEffects || found.Size() > maxBytes {
				return errTooMany
			}
		}
	}
	return nil
}

func (r Resolver) find(ctx context.Context, match source.Match) (int, iter.Seq[row.Row], error) {
	began := time.Now()
	for limit := firstQueryLimit; ; limit = min(2*limit, lastQueryLimit) {
		attempt, cancel := context.WithTimeout(ctx, limit)
		count, rows, err := r.Source.Find(attempt, match)
		busy := err != nil && (errors.Is(err, source.ErrBusy) || attempt.Err() != nil)
		cancel()
		if !busy || time.Since(began) >= r.Patience || !wait.Sleep(ctx, busyPause) {
			return count, rows, err
		}
	}
}

// matchFor asks for one row more than the lookup allows, which shows when there are too many.
func matchFor(lookup *rules.Lookup, table *row.Table, binding *rules.Binding) (source.Match, error) {
	if table == nil {
		return source.Match{}, errors.New("the table is gone")
	}
	match := source.Match{Table: table, Columns: row.Spelt(binding.Needs()), Limit: lookup.MaxRows + 1}
	for _, name := range lookup.Columns {
		column := table.Find(name)
		if column < 0 {
			return source.Match{}, fmt.Errorf("the column %q is gone", name)
		}
		match.By = append(match.By, column)
	}
	return match, nil
}
