// Package ttl gives a policy's lifetime to keys that were stored without it.
package ttl

import (
	"context"
	"errors"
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
	// retryInterval is how often a master that failed, or a key that was refused, is tried again.
	retryInterval = time.Second
)

var errUndelivered = errors.New("a Redis master stopped answering")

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
	// Report is told what cannot be done just now, or nil.
	Report func(error)

	// wasRefused says that a refusal has been reported.
	wasRefused bool
}

// Run makes passes until ctx ends.
func (b *Backstop) Run(ctx context.Context) {
	wanted := slices.DeleteFunc(slices.Clone(b.Rules.Rules()), func(rule *rules.Rule) bool { return !rule.Sweepable() })
	for scanner := keyscan.New(b.KeysPerSecond); len(wanted) > 0 && ctx.Err() == nil; {
		p := &pass{
			Backstop: b, scanner: scanner, wanted: wanted, patterns: b.Rules.Patterns(b.Tables()),
			cursors: map[*cache.Shard]cache.Cursor{}, failures: map[*cache.Shard]error{},
		}
		began := time.Now()
		p.scan(ctx)
		p.rest(ctx, min(max(restFactor*time.Since(began), minRest), time.Duration(b.TTL.Longest())*time.Millisecond))
	}
}

// pass is one scan of every master, and the rest after it.
type pass struct {
	*Backstop

	scanner  *keyscan.Scanner
	wanted   []*rules.Rule
	patterns *rules.Patterns
	cursors  map[*cache.Shard]cache.Cursor
	// failures holds the masters whose scan has stopped short.
	failures map[*cache.Shard]error
	// refused is the last effect that Redis refused, if any.
	refused *effect.Refusal
}

// scan goes on with each master from where it stopped.
func (p *pass) scan(ctx context.Context) {
	failed := p.failures
	p.failures = map[*cache.Shard]error{}
	for _, shard := range p.Target.Shards() {
		if failed[shard] != nil {
			p.failures[shard] = failed[shard]
		}
	}
	for _, shard := range p.Target.Shards() {
		if p.cursors[shard].Done {
			continue
		}
		err := p.scanner.Keys(ctx, shard, p.cursors[shard], keyscan.Glob(p.patterns, p.wanted), func(keys []string, next cache.Cursor) error {
			if err := p.expire(ctx, keys); err != nil {
				return err
			}
			p.cursors[shard] = next
			delete(p.failures, shard)
			p.report(false)
			return nil
		})
		if err != nil {
			p.failures[shard] = err
		}
	}
	p.report(true)
}

func (p *pass) expire(ctx context.Context, keys []string) error {
	longest := strconv.FormatInt(p.TTL.Longest(), 10)
	var effects []effect.Effect
	for _, key := range keys {
		owns := func(rule *rules.Rule) bool { return p.patterns.Match(rule, keyspace.Original(key)) == rules.Ours }
		if i := slices.IndexFunc(p.wanted, owns); i >= 0 {
			arg := effect.Pack(longest, strconv.FormatInt(p.TTL.Draw(), 10))
			effects = append(effects, effect.Effect{Verb: effect.Expire, Rule: p.wanted[i].Index, Key: key, Arg: string(arg)})
		}
	}
	outcome := p.Sender.Try(ctx, effects)
	if len(outcome.Refused) > 0 {
		p.refused = &outcome.Refused[0]
	}
	if len(outcome.Undelivered) > 0 {
		return errUndelivered
	}
	return nil
}

// rest keeps trying what has failed. It ends early once a refused key is accepted, since the next pass must make up for the others.
func (p *pass) rest(ctx context.Context, rest time.Duration) {
	for end := time.Now().Add(rest); time.Now().Before(end); {
		if len(p.failures) == 0 && p.refused == nil {
			wait.Sleep(ctx, time.Until(end))
			return
		}
		if !wait.Sleep(ctx, retryInterval) {
			return
		}
		if len(p.failures) > 0 {
			p.scan(ctx)
		}
		if p.refused != nil {
			if outcome := p.Sender.Try(ctx, []effect.Effect{p.refused.Effect}); len(outcome.Refused)+len(outcome.Undelivered) == 0 {
				p.refused = nil
				p.report(true)
				return
			}
		}
	}
}

// report leaves an earlier pass's refusal standing until this one has seen all keys.
func (p *pass) report(whole bool) {
	for _, shard := range p.Target.Shards() {
		if err := p.failures[shard]; err != nil {
			p.Report(err)
			return
		}
	}
	if p.refused != nil {
		p.wasRefused = true
		p.Report(cache.WithoutKey(p.refused.Err))
	} else if whole || !p.wasRefused {
		p.wasRefused = false
		p.Report(nil)
	}
}
