package worker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/effect"
)

// outageDelay is how long an entry waits when it could not be tried.
const outageDelay = time.Second

// outcome is how an attempt ended. The values are labels of a metric.
type outcome string

const (
	applied   outcome = "applied"
	refused   outcome = "refused"   // by Redis
	postponed outcome = "postponed" // Redis is unreachable, or the key's rule cannot be determined yet
	rejected  outcome = "rejected"  // by us: the message is unreadable, or its key is not ours
	protected outcome = "protected" // target.redis.protect has come to cover the key since it was queued
)

type result struct {
	outcome outcome
	// entry has the error of this attempt.
	entry retry.Entry
}

// attempt is the only way from an entry to Redis, for queued entries and dead letters alike.
func (c *consumer) attempt(ctx context.Context, entries []retry.Entry) []result {
	results := make([]result, len(entries))
	tried := map[string][]int{} // by key, so that a failure is found even if it comes back under another verb
	var effects []effect.Effect
	admit := c.admitUntilError()
	for i, entry := range entries {
		var e effect.Effect
		if e, results[i] = c.vet(ctx, entry, admit); results[i].outcome == applied {
			effects, tried[e.Key] = append(effects, e), append(tried[e.Key], i)
		}
	}
	if len(effects) == 0 {
		return results
	}
	refusals, undelivered := c.apply(ctx, effects)
	for _, refusal := range refusals {
		for _, i := range tried[refusal.Key] {
			results[i] = result{refused, results[i].entry.Failed(refusal.Err.Error())}
		}
	}
	for _, e := range undelivered {
		for _, i := range tried[e.Key] {
			results[i].outcome = postponed
		}
	}
	return results
}

// admitFunc finds a rule that could have produced a key. After an error it is asked again later.
type admitFunc = func(ctx context.Context, key string) (rule uint16, ok bool, err error)

// admitUntilError returns an admitFunc that repeats its first error at once, so that a batch waits for only one timeout.
func (c *consumer) admitUntilError() admitFunc {
	var err error
	return func(ctx context.Context, key string) (rule uint16, ok bool, _ error) {
		if err == nil {
			rule, ok, err = c.admit(ctx, key)
		}
		return rule, ok, err
	}
}

// vet returns an entry's effect. It may be carried out only if the outcome is applied.
func (c *consumer) vet(ctx context.Context, entry retry.Entry, admit admitFunc) (effect.Effect, result) {
	reject := func(format string, args ...any) (effect.Effect, result) {
		return effect.Effect{}, result{rejected, entry.Failed(fmt.Sprintf(format, args...))}
	}
	key, rules := keyspace.Original(string(entry.Key)), c.policy.Spec.Rules
	verb, known := effect.VerbNamed(entry.Verb)
	untouchable := verb != effect.Publish && c.rules.Protected(key)
	switch {
	case entry.Verb == "":
		return reject("%s", entry.Error)
	case !known:
		return reject("this unstale does not know the verb %q; upgrade it", entry.Verb)
	case untouchable && entry.Published:
		return reject("the key is protected, by target.redis.protect or as one of unstale's own")
	case untouchable:
		return effect.Effect{}, result{protected, entry}
	}

	rule := slices.IndexFunc(rules, func(r v1alpha1.Rule) bool { return r.Name == entry.Rule })
	// An application's key must match a rule. So must the key of a rule that has since been removed or edited, perhaps because
	// its keys were somebody else's.
	if entry.Published || rule < 0 || entry.Templates != "" && entry.Templates != retry.TemplatesOf(&rules[rule]) {
		owner, ok, err := admit(ctx, key)
		switch {
		case err != nil:
			return effect.Effect{}, result{postponed, entry}
		case !ok && entry.Published:
			return reject("no rule could produce this key; correct the application or add a rule")
		case !ok:
			return reject("rule %q was removed or edited, and no rule could now produce this key; restore the rule or drop this dead letter", entry.Rule)
		}
		rule, entry.Rule, entry.Templates = int(owner), rules[owner].Name, retry.TemplatesOf(&rules[owner])
	}
	return effect.Effect{Key: string(entry.Key), Arg: string(entry.Arg), Rule: uint16(rule), Verb: verb}, result{applied, entry}
}

// judge turns the result of an attempt into what the queue does next.
func judge(spec v1alpha1.Retry, r result) retry.Verdict {
	entry, longest := r.entry, spec.MaxBackoff.Duration
	switch r.outcome {
	case applied, protected:
		return retry.Verdict{Fate: retry.Done, Entry: entry}
	case postponed:
		return retry.Verdict{Fate: retry.Wait, Entry: entry, Delay: jitter(outageDelay)}
	case refused:
		if entry.Attempts++; entry.Attempts < spec.MaxAttempts {
			return retry.Verdict{Fate: retry.Wait, Entry: entry, Delay: jitter(backoff(spec.InitialBackoff.Duration, longest, entry.Attempts))}
		}
	}
	return retry.Verdict{Fate: retry.Bury, Entry: entry, Delay: jitter(longest)}
}

func backoff(initial, longest time.Duration, attempts int32) time.Duration {
	for ; attempts > 1 && initial < longest; attempts-- {
		initial *= 2
	}
	return min(initial, longest)
}

// jitter takes up to a quarter off, so that keys which failed together do not come back together.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/4+1) }

var redisErrorCode = regexp.MustCompile(`^[A-Z]{3,16}\b`)

// cause is as much of an entry's error as may be logged: Redis quotes keys after the code.
func (r result) cause() string {
	if r.outcome == refused {
		return strings.TrimSpace("refused by Redis " + redisErrorCode.FindString(r.entry.Error))
	}
	return "unreadable, or not a rule's key"
}
