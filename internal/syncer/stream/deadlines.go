package stream

import (
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

// deadlines holds when each group of a second pass should be delivered, oldest first. It is safe for concurrent use.
type deadlines struct {
	mu     sync.Mutex
	groups []deadline
}

type deadline struct {
	at time.Time
	// rules says which rules have work in the group.
	rules [rules.MaxRules]bool
}

func (d *deadlines) open(at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.groups = append(d.groups, deadline{at: at})
}

// include adds work to the group that was opened last.
func (d *deadlines) include(work effect.Work) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := &d.groups[len(d.groups)-1]
	for i := range work.Effects {
		last.rules[work.Effects[i].Rule] = true
	}
	for i := range work.Refreshes {
		last.rules[work.Refreshes[i].Rule] = true
	}
}

// met removes the oldest n groups.
func (d *deadlines) met(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.groups = d.groups[n:]
}

// missed gives each rule's oldest deadline that has passed.
func (d *deadlines) missed(cause string) (found []effect.Outstanding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var listed [rules.MaxRules]bool
	for i, now := 0, time.Now(); i < len(d.groups) && d.groups[i].at.Before(now); i++ {
		for rule, included := range &d.groups[i].rules {
			if included && !listed[rule] {
				listed[rule] = true
				found = append(found, effect.Outstanding{Rule: rule, Since: d.groups[i].at, Reason: v1alpha1.ReasonSecondDeleteOverdue, Cause: cause})
			}
		}
	}
	return found
}
