package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/problem"
)

// layout says which master owns each slot. It is never changed once installed.
type layout struct {
	owners [keyspace.Slots]*Shard
	shards []*Shard
	slots  map[*Shard]Slots
}

// refreshLayout asks a random node each time, so that a node which is cut off from the cluster cannot mislead us for long.
func (t *Target) refreshLayout(ctx context.Context) (err error) {
	for _, address := range t.nodesToAsk() {
		var slots map[*Shard]Slots
		if slots, err = t.askLayout(ctx, t.shardAt(address)); err == nil {
			t.install(slots)
			return nil
		}
	}
	return err
}

func (t *Target) nodesToAsk() []string {
	var addresses []string
	if current := t.layout.Load(); current != nil {
		for _, s := range current.shards {
			if s.outage.Load() == nil {
				addresses = append(addresses, s.Address)
			}
		}
	}
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	return append(addresses, t.connector.Addresses...)
}

func (t *Target) askLayout(ctx context.Context, node *Shard) (map[*Shard]Slots, error) {
	spans, err := node.client.ClusterSlots(ctx).Result() //nolint:staticcheck // unlike CLUSTER SHARDS, it names the one endpoint that a client should dial
	if err != nil {
		return nil, t.connector.Explain(node.Address, err)
	}
	slices.SortFunc(spans, func(a, b redis.ClusterSlot) int { return cmp.Compare(a.Start, b.Start) })
	slots, next := map[*Shard]Slots{}, 0
	for _, span := range spans {
		if last := min(span.End, keyspace.Slots-1); len(span.Nodes) > 0 && span.Start <= next && next <= last {
			owner := t.shardAt(node.resolve(span.Nodes[0].Addr))
			slots[owner], next = slots[owner].add(next, last), last+1
		}
	}
	if next < keyspace.Slots {
		return nil, problem.Passing(v1alpha1.ReasonTargetUnreachable,
			"no master of the Redis Cluster at %s serves slot %d; run redis-cli --cluster check %[1]s", node.Address, next)
	}
	return slots, nil
}

// heldSlots are those in which a master of a cluster says that it may have keys: its own, and those that it imports.
func (s *Shard) heldSlots(ctx context.Context) (held Slots, err error) {
	if !s.target.clustered() {
		return nil, nil
	}
	if err := s.reachable(); err != nil {
		return nil, err
	}
	nodes, err := s.client.ClusterNodes(ctx).Result()
	if err != nil && !redisclient.Refused(err) {
		return nil, s.fail(ctx, err)
	}
	return ownSlotsIn(nodes), nil
}

// ownSlotsIn reads a reply to CLUSTER NODES.
func ownSlotsIn(nodes string) (held Slots) {
	const flags, firstSlot = 2, 8
	for line := range strings.Lines(nodes) {
		if fields := strings.Fields(line); len(fields) > firstSlot && strings.Contains(fields[flags], "myself") {
			for _, field := range fields[firstSlot:] {
				// A field is 7, 7-9 or [7-<-ID].
				var first, last int
				_, _ = fmt.Sscanf(strings.TrimPrefix(field, "["), "%d-%d", &first, &last)
				held = append(held, [2]int{first, max(first, last)})
			}
		}
	}
	return held
}

// resolve completes an address that a node gave without a host, which means its own.
func (s *Shard) resolve(address string) string {
	colon := strings.LastIndexByte(address, ':')
	host, port := strings.Trim(address[:max(colon, 0)], "[]"), address[colon+1:]
	if host == "" {
		host, _, _ = net.SplitHostPort(s.Address)
	}
	return net.JoinHostPort(host, port)
}

func (t *Target) shardAt(address string) *Shard {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shards[address] == nil {
		t.shards[address] = newShard(t, address, t.connector.Node(address))
	}
	return t.shards[address]
}

// install makes the slots the current layout. It puts every shard whose slots changed in debt (marks it for repair), since its
// new keys may come from a master that lacked deletes.
func (t *Target) install(slots map[*Shard]Slots) {
	previous := t.layout.Load()
	if previous == nil {
		previous = &layout{}
	}
	changed := slices.DeleteFunc(slices.Collect(maps.Keys(slots)), func(s *Shard) bool { return slices.Equal(slots[s], previous.slots[s]) })
	if len(changed) == 0 {
		return
	}
	next := &layout{slots: slots}
	for s, owned := range slots {
		next.shards = append(next.shards, s)
		for slot := range owned.all {
			next.owners[slot] = s
		}
	}
	slices.SortFunc(next.shards, func(a, b *Shard) int { return strings.Compare(a.Address, b.Address) })

	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range changed {
		s.owe(time.Now())
		for former, owned := range previous.slots {
			if owned.overlaps(slots[s]) {
				s.owe(former.owedSince())
			}
		}
		t.checkpointSlots[slots[s].checkpointSlot()] = true
	}
	t.layout.Store(next)
	for address, s := range t.shards {
		if slots[s] == nil {
			_ = s.client.Close()
			delete(t.shards, address)
		}
	}
}

// Placement is a digest of the layout. It changes whenever a slot changes its master.
func (t *Target) Placement() string {
	current := t.layout.Load()
	var text strings.Builder
	for _, s := range current.shards {
		fmt.Fprint(&text, s.Address, current.slots[s])
	}
	return digest([]byte(text.String()))
}

// Moving reports whether keys may be on their way between masters, where a scan of each can miss them.
func (t *Target) Moving(ctx context.Context) (bool, error) {
	if !t.clustered() {
		return false, nil
	}
	for _, s := range t.Shards() {
		nodes, err := s.client.ClusterNodes(ctx).Result()
		if err != nil {
			return false, t.connector.Explain(s.Address, err)
		}
		if strings.Contains(nodes, "->-") || strings.Contains(nodes, "-<-") {
			return true, nil
		}
		seen, err := t.askLayout(ctx, s)
		if err != nil {
			return false, err
		}
		if !slices.Equal(seen[s], t.layout.Load().slots[s]) {
			return true, nil
		}
	}
	return false, nil
}
