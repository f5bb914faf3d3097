package syncer

import (
	"context"
	"slices"

	"github.com/unstale/unstale/internal/jobs/lookup"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

// resolve leaves a visible batch with only effects that Redis can be told: lookups become the effects of the rows that
// they find, and prefixes go to the sweeper. That is done before the batch moves on, so no checkpoint can pass them.
func (t *term) resolve(ctx context.Context, b *batch) error {
	if asks := b.take(effect.LookUp); len(asks) > 0 {
		tables, missed := b.done.Catalog.Tables(), map[*rules.Rule]string{}
		resolver := lookup.Resolver{
			Rules: t.rules, Source: t.server, Tables: tables,
			Missed: func(rule *rules.Rule, cause string) { missed[rule] = cause },
		}
		for _, e := range resolver.Resolve(ctx, asks) {
			b.effects, b.bytes = append(b.effects, e), b.bytes+len(e.Key)+len(e.Arg)
		}
		if ctx.Err() != nil {
			return ctx.Err() // the next leader reads the batch again, and needs no sweep
		}
		for rule, cause := range missed {
			t.sweeper.Note([]*rules.Rule{rule}, cause, tables)
		}
	}
	t.sweeper.NotePrefixes(b.take(effect.DeletePrefix))
	return nil
}

// take removes the effects with the verb.
func (b *batch) take(verb effect.Verb) (taken []effect.Effect) {
	b.effects = slices.DeleteFunc(b.effects, func(e effect.Effect) bool {
		if e.Verb == verb {
			taken, b.bytes = append(taken, e), b.bytes-len(e.Key)-len(e.Arg)
		}
		return e.Verb == verb
	})
	return taken
}
