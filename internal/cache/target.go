// Package cache writes to the Redis that holds the application's cache: it carries out effects on the right master, notices when
// a master has lost some, and keeps each master's checkpoint.
package cache

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const (
	probeInterval  = 100 * time.Millisecond
	layoutInterval = time.Second
)

// Target is a Redis of any topology, as one or more shards. It is safe for concurrent use.
type Target struct {
	connector *redisclient.Connector
	stateID   string
	dryRun    bool
	// instance is a random name that tells this process's write count and lock from those of other syncers.
	instance string
	// counts numbers the writes of this process. It only rises, so a master that has lost writes holds a lower
	// count than expected.
	counts atomic.Int64

	address *redisclient.AddressWatch
	// addressChecked is when Stayed last began, and moved is raised by it.
	addressChecked atomic.Pointer[time.Time]
	moved          wait.Signal
	hidden         hiddenShards

	layout atomic.Pointer[layout]
	// lastSavedBy is the layout under which every shard last saved its checkpoint.
	lastSavedBy atomic.Pointer[layout]
	// wake is signalled when a shard has failed or redirected a command, so that watch runs at once.
	wake wait.Signal

	mu     sync.Mutex
	shards map[string]*Shard
	// checkpointSlots are the slots in which checkpoint keys have been seen.
	checkpointSlots map[int]bool

	stop    context.CancelFunc
	watcher sync.WaitGroup
}

// Connect finds the masters. It fails if none can take writes. In a dry run, effects are counted and not carried out.
func Connect(ctx context.Context, connector *redisclient.Connector, stateID string, dryRun bool) (_ *Target, err error) {
	t := &Target{
		connector: connector, stateID: stateID, dryRun: dryRun, instance: rand.Text(),
		wake: wait.NewSignal(), moved: wait.NewSignal(), shards: map[string]*Shard{}, checkpointSlots: map[int]bool{},
	}
	t.address, t.hidden.mu = connector.WatchAddress(ctx, t.workingClient), wait.NewMutex()
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	t.stop = stop
	if t.clustered() {
		err = t.refreshLayout(ctx)
	} else {
		err = t.useMaster(ctx)
	}
	if err == nil {
		each(t.Shards(), func(s *Shard) { s.probe(ctx) })
		if trouble, _, all := t.Away(); all {
			err = trouble
		}
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	t.watcher.Go(func() { t.watch(watching) })
	return t, nil
}

// Close ends every connection.
func (t *Target) Close() {
	t.stop()
	t.watcher.Wait()
	t.address.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.shards {
		_ = s.client.Close()
	}
}

// Shards returns the current masters.
func (t *Target) Shards() []*Shard { return t.layout.Load().shards }

// Away returns the outage of a shard that cannot be written to, if there is one, and when it began. all says
// that every shard has one.
func (t *Target) Away() (trouble *problem.Problem, since time.Time, all bool) {
	all = true
	for _, s := range t.Shards() {
		if outage := s.outage.Load(); outage != nil {
			trouble, since = outage.trouble, outage.since
		} else {
			all = false
		}
	}
	return trouble, since, all
}

func (t *Target) clustered() bool { return t.connector.Spec.Mode == v1alpha1.RedisCluster }

func (t *Target) slot(key string) int {
	if !t.clustered() {
		return 0
	}
	return keyspace.Slot(key)
}

func (t *Target) shardOf(key string) *Shard { return t.layout.Load().owners[t.slot(key)] }

func (t *Target) useMaster(ctx context.Context) error {
	client, err := t.connector.Master()
	if err != nil {
		return err
	}
	s := newShard(t, strings.Join(t.connector.Addresses, ","), client)
	t.shards[s.Address] = s
	t.install(map[*Shard]Slots{s: allSlots})
	return redisclient.CheckStandalone(ctx, client, s.Address)
}

// watch probes the shards that have an outage and follows a cluster's layout, so that no batch has to wait for either. Every
// failure wakes it, a failed probe too, so a single master needs no timer.
func (t *Target) watch(ctx context.Context) {
	var layoutDue <-chan time.Time
	if t.clustered() {
		layoutDue = time.Tick(layoutInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.wake:
		case <-layoutDue:
		}
		if t.clustered() {
			// A failure leaves the old layout, whose shards report their own trouble.
			_ = t.refreshLayout(ctx)
		}
		each(t.Shards(), func(s *Shard) {
			if s.outage.Load() != nil {
				s.probe(ctx)
			}
		})
		wait.Sleep(ctx, probeInterval)
	}
}

// each calls do for all items at once, so that one slow master delays no other.
func each[T any](items []T, do func(T)) {
	if len(items) == 1 {
		do(items[0])
		return
	}
	var group sync.WaitGroup
	for _, item := range items {
		group.Go(func() { do(item) })
	}
	group.Wait()
}
