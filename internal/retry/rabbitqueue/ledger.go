package rabbitqueue

import (
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/retry"
)

const (
	// ledgerLimit bounds the entries that are followed one by one. Further ones count against all rules.
	ledgerLimit = 150_000
	// silentAfter is how long a worker may go without a report before it is taken to hold entries that nobody knows of.
	silentAfter = 4 * reportInterval
	// settledAfter is how long the broker's counts must have agreed on something, since they miss entries that are on the move.
	settledAfter = 2500 * time.Millisecond
)

// longAgo stands for a time that cannot be told.
var longAgo = time.Unix(0, 0)

// ledger follows entries from their push, or their first sighting, until a report says that they are gone. The broker's counts
// show entries that it lacks, and those whose last report was lost. It is safe for concurrent use.
type ledger struct {
	mu      sync.Mutex
	entries map[string]*followed
	// heard is when each worker last reported, and allHeard when all last had in time.
	heard    map[string]time.Time
	allHeard time.Time
	// counted is the time of the last count, and retryingSeen and deadSeen that of the last which may have had such entries.
	counted, retryingSeen, deadSeen time.Time
	// strangersSince is the earliest time at which an entry that the ledger lacks may have come, or zero if there is none.
	strangersSince, strangersSeen time.Time
}

type followed struct {
	rule        string
	since, seen time.Time
	dead        bool
}

// counts is what the broker says.
type counts struct {
	// retrying includes inbox.
	inbox, retrying, dead int64
	workers               int
}

func newLedger() *ledger {
	return &ledger{entries: map[string]*followed{}, heard: map[string]time.Time{}, allHeard: longAgo, counted: longAgo}
}

func (l *ledger) read(message []byte, now time.Time) {
	var r report
	if json.Unmarshal(message, &r) == nil {
		l.take(r, now)
	}
}

func (l *ledger) take(r report, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Worker != "" {
		l.heard[r.Worker] = now
	}
	for _, s := range r.Sightings {
		switch known := l.entries[s.Token]; {
		case s.Gone:
			delete(l.entries, s.Token)
		case known != nil:
			if known.rule != s.Rule {
				known.rule = ""
			}
			known.since, known.seen, known.dead = earlier(known.since, s.Since), now, s.Dead
		case len(l.entries) >= ledgerLimit:
			l.strangersSince, l.strangersSeen = earlier(l.strangersSince, s.Since), now
		default:
			if s.Published { // its time is when a worker first took it, and it may have waited in the inbox
				s.Since = earlier(l.strangersSince, s.Since)
			}
			l.entries[s.Token] = &followed{rule: s.Rule, since: s.Since, seen: now, dead: s.Dead}
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// lacks says whether the broker has entries that the ledger does not.
func (l *ledger) lacks(c counts) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return c.inbox > 0 || c.retrying+c.dead > int64(len(l.entries))
}

// hears says whether that many workers have reported lately.
func (l *ledger) hears(workers int, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.heard, func(_ string, at time.Time) bool { return now.Sub(at) > silentAfter })
	return len(l.heard) >= workers
}

// age fills in the ages of stats, and returns how many of the broker's dead letters the ledger lacks.
func (l *ledger) age(stats *retry.Stats, rules []v1alpha1.Rule, c counts, now time.Time) (unknownDead int64) {
	lacks, hears := l.lacks(c), l.hears(c.workers, now)
	l.mu.Lock()
	defer l.mu.Unlock()
	if hears {
		l.allHeard = now
	} else {
		stats.Note(rules, "", now.Sub(l.allHeard)+silentAfter, false)
	}
	if c.retrying > 0 || !hears {
		l.retryingSeen = now
	}
	if c.dead > 0 || !hears {
		l.deadSeen = now
	}

	type group struct {
		rule string
		dead bool
	}
	oldest, unknownDead := map[group]time.Time{}, c.dead
	for token, e := range l.entries {
		last := l.retryingSeen
		if e.dead {
			last, unknownDead = l.deadSeen, unknownDead-1
		}
		// The last count must agree too, or one that comes after a pause would decide alone.
		if now.Sub(last) > settledAfter && now.Sub(e.seen) > settledAfter && l.counted.After(last) && l.counted.After(e.seen) {
			delete(l.entries, token)
			continue
		}
		oldest[group{e.rule, e.dead}] = earlier(oldest[group{e.rule, e.dead}], e.since)
	}
	for g, since := range oldest {
		stats.Note(rules, g.rule, now.Sub(since), g.dead)
	}

	if lacks {
		l.strangersSince, l.strangersSeen = earlier(l.strangersSince, l.counted), now
	} else if now.Sub(l.strangersSeen) > reportInterval {
		l.strangersSince = time.Time{}
	}
	if !l.strangersSince.IsZero() {
		stats.Note(rules, "", now.Sub(l.strangersSince), unknownDead > 0)
	}
	l.counted = now
	return unknownDead
}
