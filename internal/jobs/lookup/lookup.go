// Package lookup asks the source for the rows that are related to changed ones, and turns them into effects.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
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
	// queriesAtOnce keeps the source at work while an answer is read.
	queriesAtOnce = 2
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
	var kinds []effect.Lookup
	wanted, seen := map[effect.Lookup][]string{}, map[effect.Lookup]bool{}
	for _, request := range requests {
		kind := effect.Lookup{Rule: request.Rule, Index: request.Index}
		if wanted[kind] == nil {
			kinds = append(kinds, kind)
		}
		if !seen[request] {
			wanted[kind], seen[request] = append(wanted[kind], request.Values), true
		}
	}
	found := new(effect.List)
	for _, kind := range kinds {
		rule, run := r.Rules.Rules()[kind.Rule], r.run
		if rule.Query != "" {
			run = r.follow
		}
		if err := run(ctx, rule, kind.Index, wanted[kind], found); err != nil {
			r.Unknown(rule, err.Error())
		}
	}
	return found
}

// run answers the requests for one of a rule's lookups.
func (r Resolver) run(ctx context.Context, rule *rules.Rule, index int, requests []string, found *effect.List) (err error) {
	lookup := rule.Lookup(index)
	defer func() {
		if err != nil {
			err = fmt.Errorf("the lookup in %s: %w", lookup.TableName(), err)
		}
	}()
	table, binding := r.Rules.BindLookup(lookup, r.Tables)
	match, err := matchFor(lookup, table, binding)
	if err != nil {
		return err
	}
	values := make([][]string, len(requests))
	for i, request := range requests {
		if values[i] = lookup.Values(request); len(values[i]) != len(match.By) {
			return errors.New("a binary value cannot be told from the next")
		}
	}
	tooMany := fmt.Errorf("a changed row has over %d related rows; raise maxRows to spare such sweeps", lookup.MaxRows)
	return r.findAll(ctx, match, values, valuesPerQuery, tooMany, func(_ [][]string, rows iter.Seq[row.Row]) error {
		for selected := range rows {
			if binding.Map(nil, selected, found, r.Unknown); found.Len() > maxEffects || found.Size() > maxBytes {
				return errTooMany
			}
		}
		return nil
	})
}

// findAll asks for some values at a time, and calls each in turn with the answers. It fails with tooMany if a single value reaches the
// limit of the match, which so holds for each changed row, however they happen to be batched.
func (r Resolver) findAll(ctx context.Context, match source.Match, values [][]string, perQuery int, tooMany error,
	each func(chunk [][]string, rows iter.Seq[row.Row]) error,
) error {
	for pending := slices.Collect(slices.Chunk(values, perQuery)); len(pending) > 0; {
		chunks := pending[:min(len(pending), queriesAtOnce)]
		pending = pending[len(chunks):]
		for i, a := range r.findEach(ctx, match, chunks) {
			switch chunk := chunks[i]; {
			case len(chunk) > 1 && (errors.Is(a.err, source.ErrTooLarge) || a.err == nil && a.count == match.Limit):
				pending = append(pending, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
			case a.err != nil:
				return a.err
			case a.count == match.Limit:
				return tooMany
			default:
				if err := each(chunk, a.rows); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

type answer struct {
	count int
	rows  iter.Seq[row.Row]
	err   error
}

func (r Resolver) findEach(ctx context.Context, match source.Match, chunks [][][]string) []answer {
	var queries sync.WaitGroup
	defer queries.Wait()
	answers := make([]answer, len(chunks))
	for i, chunk := range chunks {
		a, match := &answers[i], match
		match.Values = chunk
		queries.Go(func() { a.count, a.rows, a.err = r.find(ctx, match) })
	}
	return answers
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
