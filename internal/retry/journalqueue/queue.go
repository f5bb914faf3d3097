// Package journalqueue keeps the retry queue in any broker that can be read as a log.
//
// One topic is a journal of the entries that come and go. Every process reads it into memory, so counts, ages and merging are exact,
// and delays and dead letters need nothing of the broker. A second topic is the inbox, to which applications publish.
package journalqueue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
)

// maxQueueBytes is the size of the entries at which the queue is full, whatever their number.
const maxQueueBytes = 32 << 20

var errTooLarge = problem.Passing(v1alpha1.ReasonQueueUnavailable, "the retry queue is full, at %d MiB; see that the retry worker runs, "+
	"and mend what makes Redis refuse keys (unstale dead-letters list)", maxQueueBytes>>20)

type queue struct {
	journal *journal
	inbox   *inbox
	spec    v1alpha1.Retry
	rules   []v1alpha1.Rule

	mu sync.Mutex
	// mark is what Intact last returned, and losses the journal's count at that time.
	mark   string
	losses int
}

// Open returns a policy's queue in the broker that a field of retry.queue names. It dials nothing yet.
func Open(p *policy.Policy, field string, open func(broker.Settings) (broker.Writable, error)) (retry.Queue, error) {
	name := keyspace.InBroker(p.StateID())
	settings := broker.Settings{Store: p, Topics: []string{name + "_retry"}, Group: name + "_retry", Create: true, Blame: retry.BlameFor(field)}
	journalTopic, err := open(settings)
	if err != nil {
		return nil, err
	}
	settings.Topics = []string{faileddelete.Topic(p.StateID())}
	inboxTopic, err := open(settings)
	if err != nil {
		journalTopic.Close()
		return nil, err
	}
	return &queue{journal: openJournal(journalTopic), inbox: &inbox{topic: inboxTopic}, spec: p.Spec.Retry, rules: p.Spec.Rules}, nil
}

func (q *queue) Close() error {
	q.journal.close()
	q.inbox.topic.Close()
	return nil
}

func (q *queue) Reach(ctx context.Context) error { return q.journal.topic.Reach(ctx) }

func (*queue) Warning(context.Context) *problem.Problem { return nil }

func (q *queue) Push(ctx context.Context, entries []retry.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var changes []change
	var full error
	err := q.journal.current(ctx, func(s *state) {
		switch limit := q.spec.Queue.MaxEntries; {
		case s.retrying() >= int(limit):
			full = retry.Full(limit)
		case s.itemBytes >= maxQueueBytes:
			full = errTooLarge
		default:
			changes = s.arrivals(entries)
		}
	})
	if err != nil {
		return err
	} else if full != nil {
		return full
	}
	return q.journal.write(ctx, changes, nil)
}

// arrivals merges new entries with those that are there. The result has a new token, so an attempt that is under way cannot remove it.
func (s *state) arrivals(entries []retry.Entry) (changes []change) {
	ids, byID := []string{}, map[string]retry.Entry{}
	for _, e := range entries {
		id := e.ID()
		if earlier, repeated := byID[id]; repeated {
			e = merged(e, earlier)
		} else {
			ids = append(ids, id)
		}
		byID[id] = e
	}
	for _, id := range ids {
		e, g := byID[id], s.groups[id]
		if g != nil {
			// The rule and its templates are the new entry's, which shows that the key is still that rule's.
			old := merged(g.entry(), e)
			old.Rule, old.Templates = e.Rule, e.Templates
			e = old
		}
		changes = append(changes, change{g, newItem(e, g.due(), g.dead())})
	}
	return changes
}

func (q *queue) Stats(ctx context.Context) (stats retry.Stats, err error) {
	// The inbox comes first, or a message that moves to the journal meanwhile would be in neither count.
	asked := time.Now()
	ends, err := q.inbox.topic.Ends(ctx)
	if err != nil {
		return stats, err
	}
	type kind struct {
		rule string
		dead bool
	}
	oldest := map[kind]time.Time{}
	var taken broker.Cursors
	err = q.journal.current(ctx, func(s *state) {
		stats.Retrying, stats.DeadLettered, taken = int64(s.retrying()), int64(s.dead), s.inbox
		for _, i := range s.items {
			if since, known := oldest[kind{i.rule, i.Dead}]; !known || i.since.Before(since) {
				oldest[kind{i.rule, i.Dead}] = i.since
			}
		}
	})
	if err != nil {
		return stats, err
	}
	for k, since := range oldest {
		stats.Note(q.rules, k.rule, time.Since(since), k.dead)
	}
	q.inbox.count(&stats, ends, asked, taken)
	return stats, nil
}

// receipt is what a mark holds.
type receipt struct {
	Epoch string         `json:"epoch"`
	Read  broker.Cursors `json:"read"`
}

func (q *queue) Intact(ctx context.Context, mark string) (next string, intact bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var now receipt
	var losses int
	look := func(s *state) { now, losses = receipt{q.journal.header(s).Epoch, s.read}, q.journal.losses }
	if err := q.journal.current(ctx, look); err != nil {
		return "", false, err
	}
	var then receipt
	intact = mark == "" || json.Unmarshal([]byte(mark), &then) == nil && now.Epoch != "" && then.Epoch == now.Epoch
	if intact && mark != "" && mark != q.mark {
		if intact, err = q.stillHolds(ctx, then.Read); err != nil {
			return "", false, err
		}
	}
	intact, seen := intact && losses == q.losses, losses
	if now.Epoch == "" {
		if err := q.beginEpoch(ctx); err != nil {
			return "", false, err
		}
		if err := q.journal.current(ctx, look); err != nil {
			return "", false, err
		}
	}
	encoded, _ := json.Marshal(now) // every value of these types can be marshalled
	q.mark, q.losses = string(encoded), seen
	return q.mark, intact, nil
}

// stillHolds says that the broker has not gone back to before the cursors. That their messages have expired is no loss in itself.
func (q *queue) stillHolds(ctx context.Context, read broker.Cursors) (bool, error) {
	ends, err := q.journal.topic.Ends(ctx)
	if err == nil {
		err = broker.Verify(ctx, q.journal.topic, ends, read)
	}
	if gap := broker.AsGap(err); gap != nil {
		return !gap.Replaced, nil
	}
	return err == nil, err
}

// beginEpoch first makes the groups, without which Pulsar keeps no message.
func (q *queue) beginEpoch(ctx context.Context) error {
	for _, topic := range []broker.Topic{q.journal.topic, q.inbox.topic} {
		if err := topic.Acknowledge(ctx, nil); err != nil {
			return err
		}
	}
	return q.journal.write(ctx, nil, func(r *record) { r.Epoch = rand.Text() })
}

func (q *queue) Review(ctx context.Context, decide func([]retry.Entry) []retry.Decision) error {
	var ids []string
	err := q.journal.current(ctx, func(s *state) {
		for id, g := range s.groups {
			if g.dead() {
				ids = append(ids, id)
			}
		}
	})
	if err != nil {
		return err
	}
	slices.Sort(ids)
	for page := range slices.Chunk(ids, retry.BatchSize) {
		if err := q.reviewPage(ctx, page, decide); err != nil {
			return err
		}
	}
	return nil
}

// Waiting leaves out what applications have published and no worker has read yet.
func (q *queue) Waiting(ctx context.Context, visit func(retry.Entry)) error {
	return q.journal.current(ctx, func(s *state) {
		for _, g := range s.groups {
			if !g.dead() {
				visit(g.entry())
			}
		}
	})
}

func (q *queue) reviewPage(ctx context.Context, ids []string, decide func([]retry.Entry) []retry.Decision) error {
	groups, letters, err := q.journal.entries(ctx, ids, group.dead)
	if err != nil || len(letters) == 0 {
		return err
	}
	var changes []change
	for i, decision := range decide(letters) {
		switch decision {
		case retry.Remove:
			changes = append(changes, change{remove: groups[i]})
		case retry.Replay:
			changes = append(changes, change{groups[i], newItem(letters[i].Revived(), time.Time{}, false)})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return q.journal.write(ctx, changes, nil)
}

// entries gives the groups with those IDs that are still there and wanted.
func (j *journal) entries(ctx context.Context, ids []string, wanted func(group) bool) (groups []group, entries []retry.Entry, err error) {
	err = j.loaded(ctx, func(s *state) {
		for _, id := range ids {
			if g := s.groups[id]; g != nil && wanted(g) {
				groups = append(groups, g)
			}
		}
	})
	for _, g := range groups {
		entries = append(entries, g.entry())
	}
	return groups, entries, err
}
