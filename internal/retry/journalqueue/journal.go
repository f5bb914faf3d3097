package journalqueue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const (
	reloadPause = 500 * time.Millisecond
	// maxRecordBytes bounds the entries of one record, far below what a broker takes.
	maxRecordBytes = 256 << 10
)

var errSlow = problem.Passing(v1alpha1.ReasonQueueUnavailable,
	"the retry queue's journal cannot be read to its end; check that its broker runs, and that the account may consume")

// journal keeps a state in step with the topic, from its first use until it is closed. It is safe for concurrent use.
type journal struct {
	topic   broker.Writable
	begin   func()
	end     context.CancelFunc
	reading sync.WaitGroup

	mu sync.Mutex
	// state and follower are nil until the journal is loaded, and failure may then say why.
	state    *state
	follower *broker.Follower
	failure  error
	// changed is closed and replaced when any of those does.
	changed chan struct{}
	// losses counts the times that the topic was found to lack what had been read from it.
	losses int
	// void is an epoch of which items are known to be lost.
	void string
}

func openJournal(topic broker.Writable) *journal {
	j := &journal{topic: topic, changed: make(chan struct{})}
	var life context.Context
	life, j.end = context.WithCancel(context.Background())
	j.begin = sync.OnceFunc(func() { j.reading.Go(func() { j.keepReading(life) }) })
	return j
}

func (j *journal) close() {
	j.end()
	j.reading.Wait()
	j.topic.Close()
}

func (j *journal) update(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
	if s := j.state; s != nil && s.forgotten {
		s.forgotten, j.losses, j.void = false, j.losses+1, cmp.Or(s.epoch, j.void)
	}
	close(j.changed)
	j.changed = make(chan struct{})
}

func (j *journal) keepReading(ctx context.Context) {
	for ctx.Err() == nil {
		err := j.read(ctx)
		j.update(func() {
			if j.state, j.follower, j.failure = nil, nil, err; broker.AsGap(err) != nil {
				j.losses, j.failure = j.losses+1, nil
			}
		})
		wait.Sleep(ctx, reloadPause)
	}
}

func (j *journal) read(ctx context.Context) error {
	ends, err := j.topic.Ends(ctx)
	if err != nil {
		return err
	}
	through := ends.Cursors()
	from, err := j.locate(ctx, ends)
	if err != nil {
		return err
	}
	s, follower := newState(from), broker.NewFollower(j.topic, from.Start)
	j.update(func() { j.follower, j.failure = follower, nil })
	// Until the state has all that was there, its header would be out of date.
	show := func() {
		if s.read.Covers(through) {
			j.state = s
		}
	}
	j.update(show)
	return follower.Run(ctx, func(b broker.Batch, _ bool) error {
		if b.Hole {
			return &broker.Gap{Partition: b.Partition}
		}
		for i := range b.Messages {
			r, err := decodeRecord(&b.Messages[i])
			if err != nil {
				return err
			}
			j.update(func() {
				s.apply(b.Partition, &b.Messages[i], r)
				show()
			})
		}
		return nil
	})
}

// locate finds where to begin, from the latest record. If the oldest items are gone, it gives up the epoch and takes what is left.
func (j *journal) locate(ctx context.Context, ends broker.Ends) (from header, err error) {
	var latest time.Time
	for _, partition := range slices.Sorted(maps.Keys(ends)) {
		if ends[partition].Empty {
			continue
		}
		last, err := broker.Peek(ctx, j.topic, partition, ends[partition].Last)
		if err != nil {
			return from, err
		}
		if r, err := decodeRecord(&last); err != nil {
			return from, err
		} else if r != nil && last.Time.After(latest) {
			from, latest = r.header, last.Time
		}
	}
	whole := !latest.IsZero()
	for partition := range from.Start {
		_, exists := ends[partition]
		whole = whole && exists
	}
	if whole {
		if err := broker.Verify(ctx, j.topic, ends, from.Start); broker.AsGap(err) == nil {
			return from, err
		}
	}
	j.update(func() { j.void = cmp.Or(from.Epoch, j.void) })
	from.Start, err = broker.Earliest(ctx, j.topic, ends)
	return from, err
}

// await calls use under the lock, once the state is ready. It fails when the journal has not moved for a while.
func (j *journal) await(ctx context.Context, ready func(*state) bool, use func(*state)) error {
	j.begin()
	patience := time.NewTimer(2 * broker.Timeout)
	defer patience.Stop()
	for woken := false; ; woken = true {
		j.mu.Lock()
		done, failure, changed, follower := j.state != nil && ready(j.state), j.failure, j.changed, j.follower
		if done {
			use(j.state)
		}
		j.mu.Unlock()
		// A failure from before the call may have passed, so the next try to load is awaited.
		if done || failure != nil && woken {
			return failure
		}
		select {
		case <-changed:
			patience.Reset(2 * broker.Timeout)
		case <-patience.C:
			if follower != nil {
				failure = follower.Failure()
			}
			return cmp.Or(failure, error(errSlow))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// loaded calls use with the state as it is, once there is one.
func (j *journal) loaded(ctx context.Context, use func(*state)) error {
	return j.await(ctx, func(*state) bool { return true }, use)
}

// current calls use with all that was written before the call.
func (j *journal) current(ctx context.Context, use func(*state)) error {
	var before *state
	var read broker.Cursors
	j.peek(func(s *state) { before, read = s, s.read })
	ends, err := j.topic.Ends(ctx)
	if err != nil {
		return err
	}
	expired := maps.Clone(read)
	if maps.DeleteFunc(expired, func(partition string, _ broker.Cursor) bool { return !ends[partition].Empty }); len(expired) > 0 {
		j.update(func() { before.forgetBefore(expired) })
	}
	return j.await(ctx, func(s *state) bool {
		for partition, end := range ends {
			// A state that is ahead of the topic is about to be found out, and loaded again.
			if s == before && end.Last != broker.None && end.Last.Before(read.Of(partition).Offset) {
				return false
			}
		}
		return s.read.Covers(ends.Cursors())
	}, use)
}

// peek calls use with the state as it is, unless it is being loaded. It returns what is closed at the next change.
func (j *journal) peek(use func(*state)) <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.state != nil {
		use(j.state)
	}
	return j.changed
}

// change replaces some items by one, or by none.
type change struct {
	remove group
	add    *item
}

// write stores the changes, and returns once the state has them. finish, unless nil, edits the last record.
func (j *journal) write(ctx context.Context, changes []change, finish func(*record)) error {
	for {
		r, size := new(record), 0
		for ; len(changes) > 0 && size < maxRecordBytes; changes = changes[1:] {
			c := changes[0]
			r.Remove, size = append(r.Remove, c.remove.tokens()...), size+20*len(c.remove)
			if c.add != nil {
				r.Add, size = append(r.Add, c.add), size+len(c.add.Entry)
			}
		}
		if len(changes) == 0 {
			return j.append(ctx, r, finish)
		}
		if err := j.append(ctx, r, nil); err != nil {
			return err
		}
	}
}

func (j *journal) append(ctx context.Context, r *record, finish func(*record)) error {
	var on *state
	err := j.loaded(ctx, func(s *state) { on, r.header = s, j.header(s) })
	if err != nil {
		return err
	}
	if finish != nil {
		finish(r)
	}
	partition, at, err := j.topic.Append(ctx, r.encode())
	if err != nil {
		return err
	}
	// A record that lands at or before its own Start is in a topic that has lost messages.
	lost := !r.Start.Of(partition).Before(at)
	return j.await(ctx, func(s *state) bool { return (!lost || s != on) && !s.read.Of(partition).Before(at) }, func(*state) {})
}

// header must be called under the lock.
func (j *journal) header(s *state) header {
	h := s.header()
	if h.Epoch == j.void {
		h.Epoch = ""
	}
	return h
}
