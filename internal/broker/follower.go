package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/internal/wait"
)

const (
	// discoveryInterval is how often a Follower looks for new partitions, and for those that have gone back.
	discoveryInterval = 2 * time.Second
	rereadPause       = 500 * time.Millisecond
	// readAhead bounds the batches that wait for the handler, besides one in each partition's reader.
	readAhead = 4
	// After a batch of largeBatch messages or more, the next is awaited for linger. That goes on for maxGathering at most.
	largeBatch           = 16
	linger, maxGathering = 2 * time.Millisecond, 20 * time.Millisecond
)

// Batch is some messages of one partition, which follow the last Batch.
type Batch struct {
	Partition string
	// After is the cursor before the first message. There may be no message, if all that is new is the cursor's Sum.
	After    Cursor
	Messages []Message
	// Hole says that some messages before or among these are missing though earlier ones are there, as in a compacted topic.
	Hole bool
}

// Follower reads every partition of a topic, also those that are added. A partition that fails is tried again, and holds up no other.
type Follower struct {
	topic Topic

	mu sync.Mutex
	// read is how far the readers have come, which is ahead of the handler.
	read     Cursors
	failures map[string]failure
	// reading has the partitions whose present Read has found its place.
	reading map[string]bool
}

type failure struct {
	err error
	at  time.Time
}

// NewFollower returns a Follower that can be run once.
func NewFollower(topic Topic, from Cursors) *Follower {
	f := &Follower{topic: topic, read: Cursors{}, failures: map[string]failure{}, reading: map[string]bool{}}
	maps.Copy(f.read, from)
	return f
}

// Run calls each for every batch, on its own goroutine, until ctx ends, each fails or there is a Gap. With more, another call follows at once.
// At least every discoveryInterval, each is called, if need be with an empty Batch.
func (f *Follower) Run(ctx context.Context, each func(b Batch, more bool) error) error {
	reader := f.topic.NewReader()
	defer reader.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	readers, ctx := errgroup.WithContext(ctx)
	batches := make(chan Batch, readAhead)
	readers.Go(func() error {
		return f.discover(ctx, batches, func(partition string) {
			readers.Go(func() error { return f.follow(ctx, reader, partition, batches) })
		})
	})
	if err := handOver(ctx, batches, each); err != nil {
		stop()
		_ = readers.Wait() // they end for that reason
		return err
	}
	return readers.Wait()
}

// handOver returns nil when ctx ends. A broker gives a backlog in small pieces, so after a large one it waits a moment for the next.
func handOver(ctx context.Context, batches <-chan Batch, each func(b Batch, more bool) error) error {
	var gatheringSince time.Time
	for {
		var lull <-chan time.Time
		if !gatheringSince.IsZero() && len(batches) == 0 {
			lull = time.After(linger)
		}
		var b Batch
		select {
		case b = <-batches:
		case <-lull:
		case <-ctx.Done():
			return nil
		}
		if gatheringSince.IsZero() {
			gatheringSince = time.Now()
		}
		more := (len(batches) > 0 || len(b.Messages) >= largeBatch) && time.Since(gatheringSince) < maxGathering
		if !more {
			gatheringSince = time.Time{}
		}
		if err := each(b, more); err != nil {
			return err
		}
	}
}

func (f *Follower) discover(ctx context.Context, batches chan<- Batch, start func(partition string)) error {
	started := map[string]bool{}
	for {
		before := f.cursors()
		ends, _ := f.topic.Ends(ctx) // whoever needs all of them asks too, and reports the failure
		for partition, end := range ends {
			// A broker without dense offsets forgets where an emptied partition ended. That is no gap to a Read which has gone on since before.
			if end.Last != None || f.topic.Dense() || !f.isReading(partition) {
				if err := checkEnd(partition, before.Of(partition), end); err != nil {
					return err
				}
			}
			if !started[partition] {
				if started[partition] = true; len(started) > MaxPartitions {
					return fmt.Errorf("there are more than %d partitions; share the topics out among several policies", MaxPartitions)
				}
				start(partition)
			}
		}
		if err := wait.Send(ctx, batches, Batch{}); err != nil || !wait.Sleep(ctx, discoveryInterval) {
			return ctx.Err()
		}
	}
}

func (f *Follower) cursors() Cursors {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.read)
}

func (f *Follower) isReading(partition string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reading[partition]
}

// follow begins each Read at the last message that it has had, so that a broker which lost messages meanwhile is found out.
func (f *Follower) follow(ctx context.Context, reader Reader, partition string, batches chan<- Batch) error {
	r := &run{partition: partition, dense: f.topic.Dense(), at: f.cursors().Of(partition)}
	for ctx.Err() == nil {
		r.opened = false
		err := reader.Read(ctx, partition, r.at.Offset, func(messages []Message) error {
			b, err := r.take(messages)
			if AsGap(err) != nil {
				return err
			}
			f.mu.Lock()
			f.read[partition], f.reading[partition] = r.at, true
			delete(f.failures, partition)
			f.mu.Unlock()
			return cmp.Or(wait.Send(ctx, batches, b), err)
		})
		if AsGap(err) != nil {
			return err
		}
		f.mu.Lock()
		if delete(f.reading, partition); !errors.Is(err, ErrReadAgain) {
			f.failures[partition] = failure{err, time.Now()}
		}
		f.mu.Unlock()
		if !errors.Is(err, ErrReadAgain) {
			wait.Sleep(ctx, rereadPause)
		}
	}
	return ctx.Err()
}

// Failure says why some partition cannot be read just now, or is nil.
func (f *Follower) Failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, partition := range slices.Sorted(maps.Keys(f.failures)) {
		// A Read that works shows nothing while its partition is empty.
		if last := f.failures[partition]; time.Since(last.at) < 2*Timeout {
			return last.err
		}
	}
	return nil
}
