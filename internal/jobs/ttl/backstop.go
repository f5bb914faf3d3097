// Package ttl gives a policy's lifetime to keys that were stored without it.
package ttl

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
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
	// expiresPerRoundTrip is small, since each is a script.
	expiresPerRoundTrip = 500
)

var errUndelivered = errors.New("a Redis master stopped answering")

// Backstop sets the policy's TTL on the rules' keys that have none, or a longer one. It touches only keys that
// a sweep would delete.
type Backstop struct {
	TTL     contract.TTL
	Rules   *rules.Set
	Target  *cache.Target
	Scanner *keyscan.Scanner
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
	for len(wanted) > 0 && ctx.Err() == nil {
		p := &pass{
			Backstop: b, wanted: wanted, patterns: b.Rules.Patterns(b.Tables()),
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

	wanted   []*rules.Rule
	patterns *rules.Patterns

	// mu guards the rest while the masters are scanned.
	mu      sync.Mutex
	cursors map[*cache.Shard]cache.Cursor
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
	glob, from := keyscan.Glob(p.patterns, p.wanted), maps.Clone(p.cursors)
	shards := slices.DeleteFunc(slices.Clone(p.Target.Shards()), func(shard *cache.Shard) bool { return from[shard].Done })
	keyscan.SideBySide(shards, func(shard *cache.Shard) error {
		err := p.Scanner.Keys(ctx, shard, from[shard], glob, func(keys []string, next cache.Cursor) error {
			if err := p.expire(ctx, keys); err != nil {
				return err
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			p.cursors[shard] = next
			delete(p.failures, shard)
			p.report(false)
			return nil
		})
		p.mu.Lock()
		defer p.mu.Unlock()
		if err != nil {
			p.failures[shard] = err
		}
		return err
	})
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
	for chunk := range slices.Chunk(effects, expiresPerRoundTrip) {
		if err := p.Scanner.AwaitWrites(ctx, len(chunk)); err != nil {
			return err
		}
		outcome := p.Sender.Try(ctx, chunk)
		if len(outcome.Refused) > 0 {
			p.mu.Lock()
			p.refused = &outcome.Refused[0]
			p.mu.Unlock()
		}
		if len(outcome.Undelivered) > 0 {
			return errUndelivered
		}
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
