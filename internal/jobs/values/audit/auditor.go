// Package audit compares cached values with their rows, and deletes those that are stale.
//
// auditor.go picks keys, compare.go compares them with their rows, and suspects.go tells a stale value from a change in flight.
package audit

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/value"
)

const (
	maxKeysPerStep = 100
	// maxWaiting bounds the recent changes, and the suspects, that wait for their turn. Others are passed over.
	maxWaiting = 2000
	// readerGrace lets a reader that is a little slower than the second delete store its value, and so be caught.
	readerGrace = time.Second
)

// Config is what an Auditor works with.
type Config struct {
	Fetcher           *fetch.Fetcher
	Results           *Results
	KeysPerSecond     int
	SecondDeleteDelay time.Duration
	// Sender reads the cached values.
	Sender *cache.Sender
	// Deliver carries out effects or hands them to the retry queue.
	Deliver func(context.Context, []effect.Effect) error
	// AwaitSettled returns once all that the source has logged so far has had its last effect.
	AwaitSettled func(context.Context) error
	Log          *slog.Logger
}

// Auditor is safe for concurrent use.
type Auditor struct {
	config Config
	// suspects are keys that differed from their rows in a first comparison, perhaps only because a change was in flight.
	suspects chan check

	mu sync.Mutex
	// recent is a sample of the changes, oldest first.
	recent []change
	// sampling keeps the sample to what can be checked.
	sampling *rate.Limiter
	// touched says, of each suspect that is being confirmed, whether the stream has since had a change for its key.
	touched map[string]bool
}

type change struct {
	effect.Refresh

	due time.Time
}

// check is a Refresh, which names the row, and the key to look at: the refresh's own or one of its copies.
type check struct {
	effect.Refresh

	stored string
}

// New returns an Auditor that has not begun.
func New(config Config) *Auditor {
	return &Auditor{
		config: config, suspects: make(chan check, maxWaiting),
		sampling: rate.NewLimiter(rate.Limit(config.KeysPerSecond)/2, min(config.KeysPerSecond, maxWaiting)),
	}
}

// Note must see every change's work before it is carried out.
func (a *Auditor) Note(work effect.Work) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.touched) > 0 {
		for _, e := range effect.WithDeletes(work.Effects, work.Refreshes) {
			if _, suspected := a.touched[e.Key]; suspected {
				a.touched[e.Key] = true
			}
		}
	}
	due := time.Now().Add(a.config.SecondDeleteDelay + readerGrace)
	for i, first := 0, rand.Int32(); i < len(work.Refreshes) && len(a.recent) < maxWaiting; i++ {
		e := work.Refreshes[(int(first)+i)%len(work.Refreshes)]
		if !a.sampling.Allow() {
			return
		}
		// Unless they are cloned, these strings keep the text of the whole batch in memory.
		e.Key, e.Origin = strings.Clone(e.Key), strings.Clone(e.Origin)
		a.recent = append(a.recent, change{e, due})
	}
}

func (a *Auditor) takeRecent(most int) (refreshes []effect.Refresh) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(refreshes) < most && len(a.recent) > 0 && time.Now().After(a.recent[0].due) {
		refreshes, a.recent = append(refreshes, a.recent[0].Refresh), a.recent[1:]
	}
	return refreshes
}

// Run audits until ctx ends. Up to half of each step goes to recently changed rows, and the rest to a walk through one
// rule's rows. A walk begins at a random row and goes round, so that every row has its turn.
func (a *Auditor) Run(ctx context.Context) {
	fetcher := a.config.Fetcher
	audited := slices.DeleteFunc(slices.Clone(fetcher.Rules.Rules()), func(rule *rules.Rule) bool { return !rule.Fetches() })
	if len(audited) == 0 {
		return
	}
	var confirming sync.WaitGroup
	defer confirming.Wait()
	confirming.Go(func() { a.confirmSuspects(ctx) })

	places := make([]checkpoint.Place, len(audited))
	for i, rule := range audited {
		places[i] = fetcher.RandomPlace(ctx, rule)
	}
	step := min(max(a.config.KeysPerSecond, 2), maxKeysPerStep)
	pace := rate.NewLimiter(rate.Limit(a.config.KeysPerSecond), step)
	for turn := 0; pace.WaitN(ctx, step) == nil; turn = (turn + 1) % len(audited) {
		rule, refreshes := audited[turn], a.takeRecent(step/2)
		page, err := fetcher.Page(ctx, rule, places[turn], "", max((step-len(refreshes))/len(rule.Values), 1))
		if a.config.Results.noteFailure(rule.Index, err); err == nil {
			places[turn] = page.Next
		}
		a.look(ctx, append(refreshes, page.Refreshes...))
	}
}

func (a *Auditor) look(ctx context.Context, refreshes []effect.Refresh) {
	checks := make([]check, len(refreshes))
	for i, e := range refreshes {
		checks[i] = check{e, e.Key}
		if n := rand.IntN(1 + int(a.config.Fetcher.Rules.Rules()[e.Rule].Copies)); n > 0 {
			checks[i].stored = keyspace.Copy(e.Key, n)
		}
	}
	for c, verdict := range a.compare(ctx, checks) {
		a.config.Results.update(c.Rule, func(entry *v1alpha1.AuditStatus) {
			if verdict == value.Opaque {
				entry.Unjudged++
			} else {
				entry.Checked++
			}
		})
		if verdict == value.Stale {
			select {
			case a.suspects <- c:
			default: // the walk comes round again
			}
		}
	}
}
