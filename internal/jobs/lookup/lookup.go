// Package lookup asks the source for the rows that are related to changed ones, and turns them into effects.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	// valuesPerQuery is how many changed rows share a query.
	valuesPerQuery = 500
	// maxEffects and maxBytes bound what one batch's lookups may give.
	maxEffects = 200_000
	maxBytes   = 16 << 20
)

var errTooMany = errors.New("the related rows of one batch give too many keys")

// Source runs queries.
type Source interface {
	Query(ctx context.Context, sql string, args ...any) ([]row.Row, error)
}

// Resolver replaces LookUp effects.
type Resolver struct {
	Rules  *rules.Set
	Source Source
	// Tables are the definitions of the related tables.
	Tables []*row.Table
	// Missed is told of each rule whose keys are not all known, with a cause that holds no row values.
	Missed func(rule *rules.Rule, cause string)
}

// Resolve returns the effects of the rows that the LookUp effects find.
func (r Resolver) Resolve(ctx context.Context, asks []effect.Effect) []effect.Effect {
	wanted, seen := map[*rules.Lookup][][]string{}, map[effect.Effect]bool{}
	for _, e := range asks {
		if !seen[e] {
			lookup, values := r.Rules.Asked(e)
			wanted[lookup], seen[e] = append(wanted[lookup], values), true
		}
	}
	var found effect.List
	for lookup, values := range wanted {
		if err := r.run(ctx, lookup, values, &found); err != nil {
			r.miss(lookup, err)
		}
	}
	return found.Take()
}

func (r Resolver) miss(lookup *rules.Lookup, err error) {
	r.Missed(lookup.Rule(), fmt.Sprintf("the lookup in %s: %v", lookup.TableName(), err))
}

func (r Resolver) run(ctx context.Context, lookup *rules.Lookup, values [][]string, found *effect.List) error {
	table, binding := r.Rules.BindLookup(lookup, r.Tables)
	q, err := newQuery(lookup, table, binding)
	if err != nil {
		return err
	}
	for pending := slices.Collect(slices.Chunk(values, valuesPerQuery)); len(pending) > 0; {
		chunk := pending[0]
		pending = pending[1:]
		rows, err := q.run(ctx, r.Source, chunk)
		switch {
		case err != nil:
			return err
		case len(rows) > lookup.MaxRows && len(chunk) > 1:
			// The cap is for each changed row, however they happen to be batched.
			pending = append(pending, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
			continue
		case len(rows) > lookup.MaxRows:
			return fmt.Errorf("a changed row has over %d related rows; raise maxRows to spare such sweeps", lookup.MaxRows)
		}
		for _, selected := range rows {
			if binding.Map(nil, q.place(selected), found, r.Missed); found.Len() > maxEffects || found.Size() > maxBytes {
				return errTooMany
			}
		}
	}
	return nil
}
