package syncer

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/jobs/values/warmup"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
)

// requests are the annotations by which people ask for something, such as a sweep. Each new value is acted on once.
type requests struct {
	annotations func() map[string]string
	rules       []*rules.Rule
	sweeper     *sweep.Sweeper
	warmer      *warmup.Warmer
	problems    problem.Latest

	mu sync.Mutex
	// values holds the value with which each annotation was last acted on.
	values map[string]string
}

// beginAfresh is for a start without a checkpoint. An acknowledge-misses annotation that is already set counts as handled:
// whoever set it has not seen the entries that this start may add to status.misses.
func (r *requests) beginAfresh() {
	r.restore(map[string]string{v1alpha1.AnnotationAcknowledgeMisses: r.annotations()[v1alpha1.AnnotationAcknowledgeMisses]})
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
	asked := r.annotations()
	r.sweeper.SetPaused(strings.EqualFold(asked[v1alpha1.AnnotationPauseSweeps], "true"))
	r.take(asked, v1alpha1.AnnotationAcknowledgeMisses, r.sweeper.Acknowledge)

	chosen, trouble := r.chosenRules(asked, v1alpha1.AnnotationSweepRules)
	r.problems.Set(trouble, r.takeWarmUpRequest(asked))
	if trouble == nil {
		r.take(asked, v1alpha1.AnnotationSweep, func() { r.sweeper.Note(chosen, "a sweep was asked for by annotation", nil) })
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
