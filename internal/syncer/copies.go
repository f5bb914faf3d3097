package syncer

import (
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/jobs/sweep"
	"github.com/unstale/unstale/internal/rules"
)

// countCopies returns what the checkpoint must remember of each rule's number of copies of a hot key. It sweeps a rule whose
// number was lowered and is raised again: after 4, 2, 4, readers would find copies 3 and 4, which nothing has been deleting.
func countCopies(set *rules.Set, before map[string]checkpoint.Copies, sweeper *sweep.Sweeper) map[string]checkpoint.Copies {
	counts := map[string]checkpoint.Copies{}
	for _, rule := range set.Rules() {
		was := before[rule.Name]
		if rule.Copies > was.Now && was.Most > was.Now {
			sweeper.NoteGap([]*rules.Rule{rule}, "copies were lowered and raised again", nil)
			was.Most = 0
		}
		if most := max(was.Most, rule.Copies); most > 0 {
			counts[rule.Name] = checkpoint.Copies{Now: rule.Copies, Most: most}
		}
	}
	return counts
}
