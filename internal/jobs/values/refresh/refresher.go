package refresh

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// backlogAfter is the age from which a change's keys are deleted instead of refreshed, which is faster and spares the source.
	backlogAfter = 5 * time.Second
	// restAfterFailure is how long a rule whose read has failed only deletes, so that each batch does not wait for it again.
	restAfterFailure = 5 * time.Second
	// failureMemory is how long a failure stays in status.
	failureMemory = time.Minute

	defaultPerSecond = 20_000
	burstSeconds     = 2
)

// The outcomes are labels of a metric. All but the first two end in a delete.
var outcomes = [...]string{Skipped: "uncached", Stored: "stored", Empty: "empty", Overtaken: "overtaken", Failed: "failed"}

const backlogOutcome = "backlog"

// Refresher is the strategy Refresh. It is safe for concurrent use.
type Refresher struct {
	writer  *Writer
	budget  *rate.Limiter
	counter *prometheus.CounterVec
	// turns keep two rounds from taking each other's leases, which would end in deleting a hot key. They are indexed like the rules,
	// and rules that may write the same key have the same.
	turns []wait.Mutex

	mu sync.Mutex
	// failures are indexed like the rules.
	failures []failure
}

type failure struct {
	err error
	at  time.Time
}

// NewCounter registers the metric of refreshes, which outlives a Refresher.
func NewCounter(registry prometheus.Registerer) *prometheus.CounterVec {
	return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "unstale_refreshes_total", Help: "Values handled under Refresh. All outcomes but stored and uncached end in a delete.",
	}, []string{"rule", "outcome"})
}

// New returns a Refresher that counts keys in a counter from NewCounter.
func New(writer *Writer, strategy v1alpha1.Strategy, counter *prometheus.CounterVec) *Refresher {
	perSecond := cmp.Or(int(strategy.MaxRefreshesPerSecond), defaultPerSecond)
	return &Refresher{
		writer: writer, counter: counter, turns: turnsOf(writer.Fetcher.Rules), budget: rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond),
		failures: make([]failure, len(writer.Fetcher.Rules.Rules())),
	}
}

// turnsOf judges by the literal text at the start of the keys, which does not change with the tables.
func turnsOf(set *rules.Set) []wait.Mutex {
	turns := make([]wait.Mutex, len(set.Rules()))
	for i, rule := range set.Rules() {
		turns[i] = wait.NewMutex()
		for j, earlier := range set.Rules()[:i] {
			if !rule.WritesLike(earlier) {
				continue
			}
			for k, joined := 0, turns[j]; k < i; k++ {
				if turns[k] == joined {
					turns[k] = turns[i]
				}
			}
		}
	}
	return turns
}

// Forgo counts refreshes that the caller turns into deletes, since too many wait.
func (r *Refresher) Forgo(refreshes []effect.Refresh) {
	for _, e := range refreshes {
		r.count(fetch.NameOf(e), backlogOutcome)
	}
}

// Run carries out the effects and refreshes of one rule's batch that has been due since the given time. deliver gets the effects,
// and a delete for each key that was not stored. A failed delivery holds up no other; the first failure is returned.
// done is told of the keys that needed no delete.
func (r *Refresher) Run(ctx context.Context, work effect.Work, due time.Time, deliver func([]effect.Effect) error, done func([]cache.Tally)) error {
	var others, last []effect.Effect
	for _, e := range work.Effects {
		if e.Verb == effect.Publish || e.Verb == effect.RaiseCounter {
			last = append(last, e) // these make readers read again, so the old values must be gone first
		} else {
			others = append(others, e)
		}
	}
	// A key can come from several rows, as when an email address moves from one user to another. They are read in the same round.
	var names []fetch.Name
	origins := map[fetch.Name][]effect.Refresh{}
	for _, e := range work.Refreshes {
		switch name := fetch.NameOf(e); {
		case !r.writer.keyOf(e).Written:
			others = append(others, e.Delete())
		case origins[name] == nil:
			names, origins[name] = append(names, name), []effect.Refresh{e}
		case len(origins[name]) < maxOrigins && !slices.Contains(origins[name], e):
			origins[name] = append(origins[name], e)
		}
	}
	failed := deliver(others)
	for chunk := range slices.Chunk(names, KeysPerRound) {
		var admitted []effect.Refresh
		var deletes []effect.Effect
		for _, name := range chunk {
			if why := r.obstacle(name.Rule, due); why != "" {
				r.count(name, why)
				deletes = append(deletes, origins[name][0].Delete())
			} else {
				admitted = append(admitted, origins[name]...)
			}
		}
		var round Round
		if len(admitted) > 0 {
			turn := r.turns[admitted[0].Rule]
			turn.Lock()
			round = r.writer.refresh(ctx, admitted)
			turn.Unlock()
		}
		var tallies []cache.Tally
		for name, fate := range round.Fates {
			if r.count(name, outcomes[fate]); fate > Stored {
				deletes = append(deletes, origins[name][0].Delete())
			} else {
				tallies = append(tallies, cache.Tally{Rule: name.Rule, Done: 1})
			}
		}
		done(tallies)
		r.remember(round.Failures)
		failed = cmp.Or(failed, deliver(deletes))
	}
	return cmp.Or(failed, deliver(last))
}

// maxOrigins bounds the rows that are read for one key. If none of them still gives the key, it is deleted.
const maxOrigins = 8

// obstacle returns the metric's outcome for a key that must be deleted without trying a refresh, or "" to go ahead.
func (r *Refresher) obstacle(rule uint16, due time.Time) string {
	r.mu.Lock()
	last := r.failures[rule]
	r.mu.Unlock()
	if _, unread := errors.AsType[fetch.ReadError](last.err); unread && time.Since(last.at) < restAfterFailure {
		return outcomes[Failed]
	}
	if time.Since(due) > backlogAfter || !r.budget.Allow() {
		return backlogOutcome
	}
	return ""
}

func (r *Refresher) count(name fetch.Name, outcome string) {
	r.counter.WithLabelValues(r.writer.Fetcher.Rules.Rules()[name.Rule].Name, outcome).Inc()
}

func (r *Refresher) remember(failures map[uint16]error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for rule, err := range failures {
		r.failures[rule] = failure{err, time.Now()}
	}
}

// Problem tells of a recent failure, or is nil.
func (r *Refresher) Problem() *problem.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, last := range r.failures {
		if time.Since(last.at) < failureMemory {
			return problem.Passing(v1alpha1.ReasonRefreshFailed,
				"values of rule %q were deleted, since they could not be refreshed: %w", r.writer.Fetcher.Rules.Rules()[i].Name, last.err)
		}
	}
	return nil
}
