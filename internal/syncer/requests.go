package syncer

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/jobs/existence"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/jobs/values/warmup"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
)

// requests are the annotations by which people ask for something, such as a sweep. Each new value is acted on once.
type requests struct {
	annotations func() (map[string]string, error)
	rules       []*rules.Rule
	sweeper     *sweep.Sweeper
	filters     existence.Filters
	warmer      *warmup.Warmer
	waitsFor    func(committed time.Time) []string
	problems    problem.Latest

	// afresh says that there was no checkpoint, and that the annotations have not been read since. An acknowledge-misses
	// annotation that is already set then counts as handled: whoever set it has not seen what this start adds to status.misses.
	afresh bool
	// waiting is the value of the wait annotation that is not yet answered, and waitingSince when it was first read.
	waiting      string
	waitingSince time.Time

	mu sync.Mutex
	// values holds the value with which each annotation was last acted on.
	values map[string]string
}

func (r *requests) beginAfresh() {
	r.restore(nil)
	r.afresh = true
}

func (r *requests) restore(values map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = map[string]string{}
	maps.Copy(r.values, values)
	maps.DeleteFunc(r.values, func(_, value string) bool { return value == "" })
}

func (r *requests) handled() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.values)
}

// take calls do if the annotation has a new value. An annotation that is removed is forgotten, so that it can be set again.
func (r *requests) take(asked map[string]string, annotation string, do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch value := asked[annotation]; value {
	case "":
		delete(r.values, annotation)
	case r.values[annotation]:
	default:
		do()
		r.values[annotation] = value
	}
}

func (r *requests) takeAll() {
	asked, err := r.annotations()
	if err != nil {
		r.problems.Set(problem.From(err, v1alpha1.ReasonStateUnreadable))
		return
	}
	if r.afresh {
		r.afresh = false
		r.take(asked, v1alpha1.AnnotationAcknowledgeMisses, func() {})
	}
	r.sweeper.SetPaused(strings.EqualFold(asked[v1alpha1.AnnotationPauseSweeps], "true"))
	r.take(asked, v1alpha1.AnnotationAcknowledgeMisses, r.sweeper.Acknowledge)

	chosen, trouble := r.chosenRules(asked, v1alpha1.AnnotationSweepRules)
	r.problems.Set(trouble, r.takeWarmUpRequest(asked))
	if trouble == nil {
		r.take(asked, v1alpha1.AnnotationSweep, func() {
			for _, rule := range chosen {
				r.filters.Invalidate(rule.Index)
			}
			r.sweeper.NoteRequest(chosen, "a sweep was asked for by annotation")
		})
	}
	r.answerWait(asked[v1alpha1.AnnotationWait])
}

// answerWait keeps to one value until that is answered, so that no caller starves while others set the annotation.
func (r *requests) answerWait(value string) {
	if value == "" || r.waiting == "" && value != r.handled()[v1alpha1.AnnotationWait] {
		r.waiting, r.waitingSince = value, time.Now()
	}
	if value == "" || r.waiting != "" && len(r.waitsFor(r.waitingSince)) == 0 {
		r.take(map[string]string{v1alpha1.AnnotationWait: r.waiting}, v1alpha1.AnnotationWait, func() {})
		r.waiting = ""
	}
}

func (r *requests) takeWarmUpRequest(asked map[string]string) *problem.Problem {
	chosen, trouble := r.chosenRules(asked, v1alpha1.AnnotationWarmUpRules)
	if trouble != nil {
		return trouble
	}
	if asked[v1alpha1.AnnotationWarmUp] != "" && !slices.ContainsFunc(chosen, func(rule *rules.Rule) bool { return rule.WarmUp != nil }) {
		return problem.Stalled(v1alpha1.ReasonInvalidRequest,
			"the annotation %s asks for a warm-up, but none of its rules has a warmUp; add one, or remove the annotation", v1alpha1.AnnotationWarmUp)
	}
	r.take(asked, v1alpha1.AnnotationWarmUp, func() { r.warmer.Start(chosen, "a warm-up was asked for by annotation") })
	return nil
}

func (r *requests) chosenRules(asked map[string]string, annotation string) (chosen []*rules.Rule, trouble *problem.Problem) {
	all := r.rules
	for _, name := range strings.Fields(strings.ReplaceAll(asked[annotation], ",", " ")) {
		i := slices.IndexFunc(all, func(rule *rules.Rule) bool { return rule.Name == name })
		if i < 0 {
			return nil, problem.Stalled(v1alpha1.ReasonInvalidRequest,
				"the annotation %s names %.64q, which is no rule of this policy; correct or remove it", annotation, name)
		}
		chosen = append(chosen, all[i])
	}
	if len(chosen) == 0 {
		return all, nil
	}
	return chosen, nil
}
