package sweep

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	// prefixJobSuffix makes the name of the job that deletes a rule's prefixes. No rule's name has a slash.
	prefixJobSuffix = "/prefixes"
	prefixCause     = "changed rows have prefixes to delete"
	// maxPrefixBytes bounds one rule's waiting prefixes, as stored, since every checkpoint holds them.
	maxPrefixBytes = 64 << 10
	// prefixOverhead is what a stored prefix takes beside its text.
	prefixOverhead = 16
)

func isPrefixJob(name string) bool { return strings.HasSuffix(name, prefixJobSuffix) }

// NotePrefixes queues prefixes to delete. A rule with more than can be kept is swept.
func (s *Sweeper) NotePrefixes(prefixes []effect.Prefix) {
	if len(prefixes) == 0 {
		return
	}
	byRule := map[*rules.Rule][]string{}
	for _, prefix := range prefixes {
		rule := s.config.Rules.Rules()[prefix.Rule]
		byRule[rule] = append(byRule[rule], base64.StdEncoding.EncodeToString([]byte(prefix.Text)))
	}
	since := s.config.Watermarks()
	s.mu.Lock()
	defer s.mu.Unlock()
	for rule, stored := range byRule {
		s.queuePrefixes(rule.Name+prefixJobSuffix, stored, since[rule.Index])
	}
}

func (s *Sweeper) queuePrefixes(name string, stored []string, since time.Time) {
	if len(stored) == 0 {
		return
	}
	s.queue(name, prefixCause, since, nil)
	job := s.state.Jobs[name]
	prefixes, size := map[string]uint64{}, 0
	for prefix, serial := range job.Prefixes {
		prefixes[prefix], size = serial, size+len(prefix)+prefixOverhead
	}
	for _, prefix := range stored {
		if _, waits := prefixes[prefix]; !waits {
			if size += len(prefix) + prefixOverhead; size > maxPrefixBytes {
				s.note(s.rules[name], "more prefixes wait than can be kept", since)
				break
			}
		}
		prefixes[prefix] = job.Serial
	}
	job.Prefixes = prefixes
	s.state.Jobs[name] = job
}

// restorePrefixes queues the prefixes that a stored state lists as not yet deleted, unless they are queued already.
func (s *Sweeper) restorePrefixes(from checkpoint.Sweeps) {
	for name, job := range from.Jobs {
		if s.rules[name] != nil {
			waits := func(prefix string) bool { return s.state.Jobs[name].Prefixes[prefix] >= job.Prefixes[prefix] }
			s.queuePrefixes(name, slices.DeleteFunc(slices.Collect(maps.Keys(job.Prefixes)), waits), job.StaleSince)
		}
	}
}

// withoutSwept returns the job without the prefixes that a pass begun at serial has dealt with.
func withoutSwept(j checkpoint.SweepJob, serial uint64) checkpoint.SweepJob {
	j.Prefixes = maps.Clone(j.Prefixes)
	maps.DeleteFunc(j.Prefixes, func(_ string, noted uint64) bool { return noted <= serial })
	j.Finished = j.Serial == serial
	return j
}

// prefixSet finds the rule that wants a key deleted for its prefix.
type prefixSet struct {
	owners  map[string]*rules.Rule
	lengths []int
}

func (p *prefixSet) add(rule *rules.Rule, job checkpoint.SweepJob) {
	if p.owners == nil {
		p.owners = map[string]*rules.Rule{}
	}
	for stored := range job.Prefixes {
		if prefix, err := base64.StdEncoding.DecodeString(stored); err == nil && len(prefix) > 0 {
			p.owners[string(prefix)], p.lengths = rule, append(p.lengths, len(prefix))
		}
	}
	slices.Sort(p.lengths)
	p.lengths = slices.Compact(p.lengths)
}

func (p *prefixSet) owner(key string) *rules.Rule {
	for _, length := range p.lengths {
		if length > len(key) {
			break
		}
		if rule := p.owners[key[:length]]; rule != nil {
			return rule
		}
	}
	return nil
}
