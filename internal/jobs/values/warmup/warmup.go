// Package warmup fills rules' values from their tables, at a set pace.
package warmup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/jobs/values/fetch"
	"github.com/unstale/unstale/internal/jobs/values/refresh"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	idleInterval  = 200 * time.Millisecond
	retryInterval = 2 * time.Second
	// pagesPerSecond is how finely the pace is spread.
	pagesPerSecond = 10
	// maxPassesAwaited is how many passes of its rule's sweeps one warm-up waits for. Causes to sweep may never stop arriving.
	maxPassesAwaited = 3
)

// Sweeping says whether a sweep would delete what is written now, and counts the passes that the rule's sweeps have made.
type Sweeping func(*rules.Rule) (pending bool, passes int)

// Warmer runs a policy's warm-ups. It is safe for concurrent use.
type Warmer struct {
	writer   *refresh.Writer
	sweeping Sweeping
	log      *slog.Logger

	mu      sync.Mutex
	warmUps []*ruleWarmUp
}

// ruleWarmUp is the state of one rule's warm-up. The fields from rowsPerPage on belong to Run's goroutine.
type ruleWarmUp struct {
	rule    *rules.Rule
	job     checkpoint.WarmUp
	trouble error

	rowsPerPage int
	notBefore   time.Time
	// passesBefore is the count of sweeps' passes when the warm-up that started at awaiting first had to wait.
	passesBefore int
	awaiting     time.Time
}

// New returns a Warmer that begins with every rule that has a warmUp, unless Restore says otherwise.
func New(writer *refresh.Writer, sweeping Sweeping, log *slog.Logger) *Warmer {
	w := &Warmer{writer: writer, sweeping: sweeping, log: log}
	for _, rule := range writer.Fetcher.Rules.Rules() {
		if rule.WarmUp != nil {
			w.warmUps = append(w.warmUps, &ruleWarmUp{rule: rule, job: checkpoint.WarmUp{Cause: "the first start", StartedAt: time.Now()}, rowsPerPage: fullPage(rule)})
		}
	}
	return w
}

func fullPage(rule *rules.Rule) int {
	return max(1, min(int(rule.WarmUp.RowsPerSecond)/pagesPerSecond, refresh.KeysPerRound/len(rule.Values)))
}

// Restore takes over from an earlier leader.
func (w *Warmer) Restore(state map[string]checkpoint.WarmUp) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.warmUps {
		if job, known := state[l.rule.Name]; known {
			l.job = job
		}
	}
}

// State returns each rule's running warm-up or its last one, by the rule's name.
func (w *Warmer) State() map[string]checkpoint.WarmUp {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := map[string]checkpoint.WarmUp{}
	for _, l := range w.warmUps {
		state[l.rule.Name] = l.job
	}
	return state
}

// Start begins the rules' warm-ups anew.
func (w *Warmer) Start(chosen []*rules.Rule, cause string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.warmUps {
		if slices.Contains(chosen, l.rule) {
			l.job = checkpoint.WarmUp{Cause: cause, StartedAt: time.Now()}
		}
	}
}

// Run works until ctx ends. Rules take turns, so that all warm-ups together use one connection to the source.
func (w *Warmer) Run(ctx context.Context) {
	for len(w.warmUps) > 0 && ctx.Err() == nil {
		pause := idleInterval
		for _, l := range w.warmUps {
			job := w.current(l)
			if job.Finished || w.awaitsSweep(l, job) {
				continue
			}
			if !time.Now().Before(l.notBefore) {
				w.step(ctx, l, job)
			}
			pause = min(pause, time.Until(l.notBefore))
		}
		wait.Sleep(ctx, pause)
	}
}

func (w *Warmer) awaitsSweep(l *ruleWarmUp, job checkpoint.WarmUp) bool {
	pending, passes := w.sweeping(l.rule)
	if pending && !l.awaiting.Equal(job.StartedAt) {
		l.passesBefore, l.awaiting = passes, job.StartedAt
	}
	return pending && passes < l.passesBefore+maxPassesAwaited
}

// current returns the rule's job, which is a new one if the schedule has come round since the last began.
func (w *Warmer) current(l *ruleWarmUp) checkpoint.WarmUp {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.job.Finished && l.rule.WarmUpDue(l.job.StartedAt) {
		l.job = checkpoint.WarmUp{Cause: "the schedule", StartedAt: time.Now()}
	}
	return l.job
}

func (w *Warmer) step(ctx context.Context, l *ruleWarmUp, job checkpoint.WarmUp) {
	began, rowsBefore := time.Now(), job.Rows
	advanced, trouble := w.warmPage(ctx, l, &job)
	if advanced {
		l.notBefore = began.Add(time.Duration(job.Rows-rowsBefore) * time.Second / time.Duration(l.rule.WarmUp.RowsPerSecond))
		l.rowsPerPage = min(l.rowsPerPage+1, fullPage(l.rule))
	} else {
		// Fewer rows may fit the limits on size and time.
		l.notBefore, l.rowsPerPage = time.Now().Add(retryInterval), max(l.rowsPerPage/2, 1)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.trouble = trouble; l.job.StartedAt.Equal(job.StartedAt) {
		l.job = job
	}
	if job.Finished {
		w.log.Info("warmed", "rule", l.rule.Name, "rows", job.Rows, "stored", job.Stored)
	}
}

// warmPage advances the job, unless the source or Redis has failed. A row whose value cannot be made is passed over.
func (w *Warmer) warmPage(ctx context.Context, l *ruleWarmUp, job *checkpoint.WarmUp) (advanced bool, trouble error) {
	fetcher := w.writer.Fetcher
	if job.Rows == 0 {
		job.Estimate = fetcher.EstimateRows(ctx, l.rule)
	}
	page, err := fetcher.Page(ctx, l.rule, job.Place, l.rule.WarmUp.Where, l.rowsPerPage)
	if err != nil {
		return false, err
	}
	round := w.writer.Warm(ctx, slices.DeleteFunc(page.Refreshes, func(e effect.Refresh) bool {
		return !l.rule.Templates()[rules.OriginOf(e).Template].Written
	}))
	trouble = round.Failures[l.rule.Index]
	_, unread := errors.AsType[fetch.ReadError](trouble)
	if errors.Is(trouble, source.ErrTooLarge) {
		unread = page.Rows > 1
	}
	var stored int64
	for _, fate := range round.Fates {
		if fate == refresh.Stored {
			stored++
		}
	}
	if unread || round.Undelivered || round.Refused && stored == 0 {
		return false, trouble
	}
	job.Place, job.Finished = page.Next, page.Last
	job.Rows, job.Stored = job.Rows+int64(page.Rows), job.Stored+stored
	return true, trouble
}

// Report fills in the warm-ups of a status, and returns what holds one up, if anything.
func (w *Warmer) Report(status *v1alpha1.PolicyStatus) (trouble *problem.Problem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.warmUps {
		job := l.job
		progress := v1alpha1.WarmUpStatus{
			Rule: l.rule.Name, Cause: job.Cause, State: v1alpha1.WarmUpRunning, StartedAt: metav1.NewTime(job.StartedAt), Rows: job.Rows, Stored: job.Stored,
		}
		switch {
		case job.Finished:
			progress.State, progress.Percent = v1alpha1.WarmUpFinished, 100
		case job.Estimate > 0:
			progress.Percent = int32(min(100*job.Rows/job.Estimate, 99))
		}
		if !job.Finished && l.trouble != nil {
			trouble = problem.Passing(v1alpha1.ReasonWarmUpFailing, "the warm-up of rule %q: %w", l.rule.Name, l.trouble)
		}
		status.WarmUps = append(status.WarmUps, progress)
	}
	return trouble
}
