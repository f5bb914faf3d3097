package delivery

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxOutboxBytes bounds the refused effects that wait to be pushed. refusalBytes is what one takes beside its key.
	maxOutboxBytes = 16 << 20
	refusalBytes   = 160
)

// outbox takes the live stream's refused effects to the retry queue, so that a slow queue holds up no other key.
type outbox struct {
	queue  *QueueWriter
	target *cache.Target
	added  wait.Signal

	mu sync.Mutex
	// open is being filled, and pushing is on its way. Either may be nil.
	open, pushing *parcel
}

// parcel is refused effects that are pushed together.
type parcel struct {
	refused []refusal
	bytes   int
	oldest  oldestByRule
	// committed is as in Delivery.send, for the oldest of them.
	committed time.Time
	// done is closed once all are in the queue, or their masters in debt.
	done chan struct{}
}

// add reports false, and takes nothing, if the outbox is full.
func (o *outbox) add(refused []refusal, committed time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open == nil {
		o.open = &parcel{done: make(chan struct{})}
	}
	if o.open.bytes > maxOutboxBytes {
		return false
	}
	for _, r := range refused {
		// Unless they are cloned, these strings keep the text of the whole batch in memory.
		r.Key, r.Arg = strings.Clone(r.Key), strings.Clone(r.Arg)
		o.open.refused, o.open.bytes = append(o.open.refused, r), o.open.bytes+refusalBytes+len(r.Key)+len(r.Arg)
		o.open.oldest.add(r.Rule, r.since)
	}
	o.open.committed = cache.Earliest(o.open.committed, committed)
	o.added.Raise()
	return true
}

// run pushes until ctx ends.
func (o *outbox) run(ctx context.Context) {
	for {
		select {
		case <-o.added:
		case <-ctx.Done():
			return
		}
		o.mu.Lock()
		p := o.open
		o.pushing, o.open = p, nil
		o.mu.Unlock()
		if p == nil {
			continue
		}
		if o.queue.push(ctx, p.refused) != nil {
			o.target.Owe(effectsOf(p.refused), p.committed)
		}
		o.mu.Lock()
		o.pushing = nil
		o.mu.Unlock()
		close(p.done)
	}
}

func effectsOf(refused []refusal) []effect.Effect {
	effects := make([]effect.Effect, len(refused))
	for i, r := range refused {
		effects[i] = r.Effect
	}
	return effects
}

// flushed is closed once all that was added before the call is in the queue, or its master in debt.
func (o *outbox) flushed() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if last := cmp.Or(o.open, o.pushing); last != nil {
		return last.done
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (o *outbox) outstanding() (found []effect.Outstanding, committed time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range []*parcel{o.open, o.pushing} {
		if p != nil {
			found, committed = slices.Concat(found, p.oldest.outstanding()), cache.Earliest(committed, p.committed)
		}
	}
	return found, committed
}
