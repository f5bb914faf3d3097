package stream

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
)

// goneAfter is how long a partition may be missing, as while its broker restarts, before what it held counts as lost.
const goneAfter = 5 * time.Minute

// partitions notices those that a broker stops listing. RocketMQ does so for a broker that is down. It is safe for concurrent use.
type partitions struct {
	mu     sync.Mutex
	byName map[string]presence
}

type presence struct {
	// missingSince is zero for a partition that is listed.
	missingSince time.Time
	gone         bool
}

// begin takes those of the position that is followed.
func (p *partitions) begin(from position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byName = map[string]presence{}
	for partition := range from.Cursors {
		p.byName[partition] = presence{gone: slices.Contains(from.Gone, partition)}
	}
}

// check takes a whole answer of the broker, and fails if that lacks a partition which is not yet gone.
func (p *partitions) check(ends broker.Ends, now time.Time) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for partition := range ends {
		p.byName[partition] = presence{}
	}
	for _, partition := range slices.Sorted(maps.Keys(p.byName)) {
		known := p.byName[partition]
		if _, listed := ends[partition]; listed || known.gone {
			continue
		}
		if known.missingSince.IsZero() {
			p.byName[partition] = presence{missingSince: now}
		}
		err = problem.Passing(v1alpha1.ReasonSourceUnreachable,
			"the broker no longer lists partition %s, which may have unread messages; bring it back, or every rule is swept after %s", partition, goneAfter)
	}
	return err
}

// gone gives up those that have been missing for long, and lists all that have been given up. The caller must sweep for new ones.
func (p *partitions) gone(now time.Time) (names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for partition, known := range p.byName {
		if known.gone || !known.missingSince.IsZero() && now.Sub(known.missingSince) > goneAfter {
			p.byName[partition], names = presence{gone: true}, append(names, partition)
		}
	}
	slices.Sort(names)
	return names
}
