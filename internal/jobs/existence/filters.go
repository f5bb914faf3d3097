// Package existence keeps the rules' existence filters: it builds each from its tables, has the binlog add to it, and vouches
// for it for as long as it is known to be whole. A filter for which nobody vouches answers "maybe".
package existence

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source/mysql/conn"
)

// maxMembersBytes keeps one script from holding up Redis's other clients for much over a millisecond.
const maxMembersBytes = 2048

// Config is what Filters work with.
type Config struct {
	StateID string
	Server  *conn.Server
	Target  *cache.Target
	// Tables returns the watched tables as they are now.
	Tables func() []*row.Table
	// AwaitQuiet returns when a SELECT shows all that the source had logged before the call.
	AwaitQuiet func(context.Context) error
	// AwaitApplied returns when all that the source had logged before the call has had its first effects, or is owed.
	AwaitApplied func(context.Context) error
	Log          *slog.Logger
}

// Filters are those of one policy, by their rules' indexes. They are safe for concurrent use.
type Filters map[uint16]*keeper

// New returns the filters of the rules that have one.
func New(all []*rules.Rule, config Config) Filters {
	filters := Filters{}
	for _, rule := range all {
		if rule.Filter != nil {
			filters[rule.Index] = &keeper{Config: config, rule: rule, key: bloom.Key(config.StateID, rule.Name)}
		}
	}
	return filters
}

// Run keeps the filters until ctx ends. Each is built anew, since what an earlier leader knew against it is not stored.
func (f Filters) Run(ctx context.Context) {
	var keepers sync.WaitGroup
	for _, k := range f {
		keepers.Go(func() { k.run(ctx) })
	}
	keepers.Wait()
}

// Additions returns the effects that tell the filters of the keys in a batch. Those of deleted rows do no harm.
func (f Filters) Additions(effects []effect.Effect) (additions []effect.Effect) {
	for index, k := range f {
		var members []byte
		for _, e := range effects {
			if e.Rule == index && (e.Verb == effect.Delete || e.Verb == effect.Refresh) {
				members = bloom.AppendMember(members, e.Key)
			}
		}
		for chunk := range slices.Chunk(members, maxMembersBytes) {
			additions = append(additions, effect.Effect{Verb: effect.AddToFilter, Rule: index, Key: k.key, Arg: string(chunk)})
		}
	}
	return additions
}

// Spoil says that the rule may have rows of which its filter has not heard. Call it before their batch counts as applied.
func (f Filters) Spoil(rule uint16) {
	if k := f[rule]; k != nil {
		k.spoilt.Store(true)
	}
}

// Absorb returns the refusals that are worth retrying. A filter cannot wait for a retry, so it is built anew instead.
func (f Filters) Absorb(refused []effect.Refusal) []effect.Refusal {
	return slices.DeleteFunc(refused, func(refusal effect.Refusal) bool {
		if refusal.Verb == effect.AddToFilter {
			f.Spoil(refusal.Rule)
		}
		return refusal.Verb == effect.AddToFilter
	})
}

// Problems says which filters cannot be kept, in the order of their rules.
func (f Filters) Problems() (problems []*problem.Problem) {
	for _, index := range slices.Sorted(maps.Keys(f)) {
		problems = append(problems, f[index].trouble.Load())
	}
	return problems
}
