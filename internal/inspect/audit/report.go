package audit

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/judge"
	"github.com/unstale/unstale/internal/inspect/keygroup"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/rules"
)

// These bound a report, and the memory that goes into it.
const (
	maxCauses   = 10
	maxExamples = 5
	maxGroups   = 20
	maxSample   = 50_000
	longestKey  = 256
)

// Report is the result of an audit. Its text is safe on a terminal.
type Report struct {
	Counts

	Rules []RuleReport `json:"rules"`
	// Protected counts the keys under target.redis.protect, and Uncovered those that no rule gives.
	Protected int64 `json:"protected"`
	Uncovered int64 `json:"uncovered"`
	// Groups are the largest of the uncovered keys. Estimated says that their sizes come from a sample.
	Groups    []Group `json:"uncoveredGroups"`
	Estimated bool    `json:"estimated,omitempty"`
}

// Counts are of cached keys.
type Counts struct {
	Stale    int64 `json:"stale"`
	Fresh    int64 `json:"fresh"`
	Unjudged int64 `json:"unjudged"`
	// Partly counts the fresh keys whose values have members that could not be compared.
	Partly int64 `json:"freshInPart,omitempty"`
	// Unread counts the unjudged keys whose rows could not be read.
	Unread  int64 `json:"unread,omitempty"`
	Deleted int64 `json:"deleted,omitempty"`
}

// RuleReport is that of one rule.
type RuleReport struct {
	Rule string `json:"rule"`
	Counts
	// Causes say why keys are stale or unjudged, the stale ones first.
	Causes []Cause `json:"causes,omitempty"`
	// Uncompared are the members, of most values that are fresh in part, that are no copy of a column. They may be stale all the same.
	Uncompared []string `json:"uncompared,omitempty"`

	uncompared map[string]int64
}

// Cause is some keys with the same grounds.
type Cause struct {
	Verdict  judge.Verdict `json:"verdict"`
	Why      string        `json:"why"`
	Keys     int64         `json:"keys"`
	Examples []string      `json:"examples"`
}

// Group is keys of one form, which has * where they differ.
type Group struct {
	Form string `json:"form"`
	Keys int64  `json:"keys"`
}

type tally struct {
	rules                []RuleReport
	protected, uncovered int64
	// sample gives each uncovered key the same chance.
	sample []string
}

func newTally(set *rules.Set) *tally {
	t := new(tally)
	for _, rule := range set.Rules() {
		t.rules = append(t.rules, RuleReport{Rule: rule.Name, uncompared: map[string]int64{}})
	}
	return t
}

func (t *tally) uncover(key string) {
	key = key[:min(len(key), longestKey)]
	if t.uncovered++; len(t.sample) < maxSample {
		t.sample = append(t.sample, key)
	} else if at := rand.Int64N(t.uncovered); at < maxSample {
		t.sample[at] = key
	}
}

// count passes over a key that has gone since the scan.
func (t *tally) count(found judge.Judgement) {
	r := &t.rules[found.Rule.Index]
	switch {
	case found.Verdict == "":
		return
	case found.Gone && !found.Origins[0].Sure:
		// A template such as #{sku} fits almost any key, and covers only those that a row gives.
		t.uncover(keyspace.Original(found.Key))
		return
	case found.Verdict == judge.Fresh:
		if r.Fresh++; len(found.Uncompared) > 0 {
			r.Partly++
		}
		for _, name := range found.Uncompared {
			r.uncompared[name]++ // the judge bounds the names
		}
		return
	case found.Verdict == judge.Stale:
		r.Stale++
	default:
		r.Unjudged++
	}
	if found.Failure != nil {
		r.Unread++
	}
	r.note(found.Verdict, terminal.Prose(found.Why), terminal.Value(found.Key))
}

func (r *RuleReport) note(verdict judge.Verdict, why, key string) {
	find := func() int {
		return slices.IndexFunc(r.Causes, func(c Cause) bool { return c.Verdict == verdict && c.Why == why })
	}
	if find() < 0 && len(r.Causes) >= maxCauses {
		why = "other causes"
	}
	if find() < 0 {
		r.Causes = append(r.Causes, Cause{Verdict: verdict, Why: why})
	}
	cause := &r.Causes[find()]
	cause.Keys, cause.Examples = cause.Keys+1, append(cause.Examples, key)
	slices.SortFunc(cause.Examples, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	cause.Examples = cause.Examples[:min(len(cause.Examples), maxExamples)]
}

func (t *tally) report() *Report {
	report := &Report{Rules: t.rules, Protected: t.protected, Uncovered: t.uncovered, Groups: []Group{}, Estimated: t.uncovered > maxSample}
	for i, r := range t.rules {
		for _, name := range slices.Sorted(maps.Keys(r.uncompared)) {
			if 2*r.uncompared[name] > r.Partly && len(t.rules[i].Uncompared) < maxCauses {
				t.rules[i].Uncompared = append(t.rules[i].Uncompared, terminal.Value(name))
			}
		}
		slices.SortFunc(r.Causes, func(a, b Cause) int {
			return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(b.Keys, a.Keys), cmp.Compare(a.Why, b.Why))
		})
		sum := &report.Counts
		*sum = Counts{sum.Stale + r.Stale, sum.Fresh + r.Fresh, sum.Unjudged + r.Unjudged, sum.Partly + r.Partly, sum.Unread + r.Unread, sum.Deleted + r.Deleted}
	}
	groups := keygroup.ByForm(t.sample)
	forms := keygroup.Largest(groups)
	for _, form := range forms[:min(len(forms), maxGroups)] {
		report.Groups = append(report.Groups, Group{terminal.Value(form), int64(len(groups[form])) * t.uncovered / int64(len(t.sample))})
	}
	return report
}
