// Package existence keeps the rules' existence filters: Bloom filters in Redis that tell clients which keys have no row. It
// builds each from its tables, adds the keys of changed rows, and keeps extending the time until which clients may trust it,
// while it is known to lack no key. Past that time, a filter lets every key through.
package existence

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// maxMembersBytes keeps one script from holding up Redis's other clients for much over a millisecond.
const maxMembersBytes = 2048

// Config is what Filters work with.
type Config struct {
	StateID string
	Source  source.Reader
	Sender  *cache.Sender
	Target  *cache.Target
	// Tables returns the watched tables as they are now.
	Tables func() []*row.Table
	// AwaitReaders returns once the read replicas have all that the source had logged before the call, and the
	// second-delete delay has passed.
	AwaitReaders func(context.Context) error
	// AwaitApplied returns when all that was committed before the call has had its first effects, or its
	// master is marked for repair.
	AwaitApplied func(context.Context) error
	Log          *slog.Logger
}

// Filters are those of one policy, by their rules' indexes. They are safe for concurrent use.
type Filters map[uint16]*filter

// New returns the filters of the rules that have one.
func New(all []*rules.Rule, config Config) Filters {
	filters := Filters{}
	for _, rule := range all {
		if rule.Filter != nil {
			filters[rule.Index] = &filter{Config: config, rule: rule, key: bloom.Key(config.StateID, rule.Name)}
		}
	}
	return filters
}

// Keys names the filters that the rules have.
func Keys(stateID string, all []*rules.Rule) (keys []string) {
	for _, rule := range all {
		if rule.Filter != nil {
			keys = append(keys, bloom.Key(stateID, rule.Name))
		}
	}
	return keys
}

// Run keeps the filters until ctx ends. Each is built anew, since an earlier leader may have known it to lack keys.
func (f Filters) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, one := range f {
		running.Go(func() { one.run(ctx) })
	}
	running.Wait()
}

// Additions returns the effects that add a batch's keys to the filters. The keys of deleted rows are added too,
// which does no harm.
func (f Filters) Additions(work effect.Work) (additions []effect.Effect) {
	for index, one := range f {
		var members []byte
		for _, e := range effect.WithDeletes(work.Effects, work.Refreshes) {
			if e.Rule == index && e.Verb == effect.Delete {
				members = bloom.AppendMember(members, e.Key)
			}
		}
		for chunk := range slices.Chunk(members, maxMembersBytes) {
			additions = append(additions, effect.Effect{Verb: effect.AddToFilter, Rule: index, Key: one.key, Arg: string(chunk)})
		}
	}
	return additions
}

// MayGainKeys says whether the rule has a filter that may lack keys after a change whose rows are unknown. Rows that only go
// away give no new key, nor do columns that no key reads.
func (f Filters) MayGainKeys(rule *rules.Rule, change source.UnknownRows, tables []*row.Table) bool {
	if f[rule.Index] == nil || change.OnlyDeletes {
		return false
	}
	i := slices.IndexFunc(tables, func(table *row.Table) bool { return table.TableName == change.Table })
	if i < 0 || len(change.Columns) == 0 {
		return true
	}
	changed := func(column string) bool {
		return slices.ContainsFunc(change.Columns, func(name string) bool { return strings.EqualFold(name, column) })
	}
	return slices.ContainsFunc(rule.Templates(), func(key *rules.Key) bool { return slices.ContainsFunc(key.Columns(tables[i]), changed) })
}

// Invalidate has the rule's filter built anew, since it may lack some rows. Call it before AwaitApplied can
// return for their batch.
func (f Filters) Invalidate(rule uint16) {
	if one := f[rule]; one != nil {
		one.invalid.Store(true)
	}
}

// TakeRefusals returns the refusals that are not about a filter. A filter cannot wait for a retry, so it is built anew instead.
func (f Filters) TakeRefusals(refused []effect.Refusal) []effect.Refusal {
	return slices.DeleteFunc(refused, func(refusal effect.Refusal) bool {
		if refusal.Verb == effect.AddToFilter {
			f.Invalidate(refusal.Rule)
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
