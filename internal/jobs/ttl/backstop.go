// Package ttl gives a policy's lifetime to keys that were stored without it.
package ttl

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/jobs/keyscan"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// A pass is followed by a rest this many times as long, so that a large Redis is not scanned without end.
	restFactor = 9
	minRest    = 2 * time.Second
)

// Backstop sets the policy's TTL on the rules' keys that have none, or a longer one. It touches only keys that
// a sweep would delete.
type Backstop struct {
	TTL           contract.TTL
	Rules         *rules.Set
	Target        *cache.Target
	KeysPerSecond int
	// Tables returns the watched tables as they are now.
	Tables func() []*row.Table
	Sender *cache.Sender
	// Report is told after each pass what it could not do, or nil.
	Report func(error)
}

// Run makes passes until ctx ends. Each makes up for what failed in the last.
func (b *Backstop) Run(ctx context.Context) {
	scanner := keyscan.New(b.KeysPerSecond)
	for ctx.Err() == nil {
		began := time.Now()
		b.Report(b.pass(ctx, scanner))
		wait.Sleep(ctx, min(max(restFactor*time.Since(began), minRest), time.Duration(b.TTL.Longest())*time.Millisecond))
	}
}

func (b *Backstop) pass(ctx context.Context, scanner *keyscan.Scanner) (failure error) {
	patterns := b.Rules.Patterns(b.Tables())
	wanted := slices.DeleteFunc(slices.Clone(b.Rules.Rules()), func(rule *rules.Rule) bool { return !rule.Sweepable() })
	if len(wanted) == 0 {
		return nil
	}
	longest := strconv.FormatInt(b.TTL.Longest(), 10)
	for _, shard := range b.Target.Shards() {
		err := scanner.Keys(ctx, shard, cache.Cursor{}, keyscan.Glob(patterns, wanted), func(keys []string, _ cache.Cursor) error {
			var effects []effect.Effect
			for _, key := range keys {
				owns := func(rule *rules.Rule) bool { return patterns.Match(rule, keyspace.Original(key)) == rules.Ours }
				if i := slices.IndexFunc(wanted, owns); i >= 0 {
					arg := effect.Pack(longest, strconv.FormatInt(b.TTL.Draw(), 10))
					effects = append(effects, effect.Effect{Verb: effect.Expire, Rule: wanted[i].Index, Key: key, Arg: string(arg)})
				}
			}
			if refused := b.Sender.Try(ctx, effects).Refused; len(refused) > 0 {
				failure = cache.WithoutKey(refused[0].Err)
			}
			return nil
		})
		failure = cmp.Or(failure, err)
	}
	return failure
}
