package redisclient

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// A new connection that reaches another server is followed by this many more, to tell a move from an address that
	// alternates. The time that they take also lets a client of Sentinel hear of a failover.
	furtherDials = 6
	dialPause    = 40 * time.Millisecond
	// alternatingFor is how long an address still counts as alternating after it was last seen to.
	alternatingFor = 10 * time.Second
	// uncheckedAfter is how long new connections must have failed, while open ones work, before that is reported.
	uncheckedAfter = 5 * time.Second
)

// AddressWatch notices that an address has come to lead to another Redis while the old one stays up, as when a Service's
// selector or a DNS name changes. Open connections stay on the old one, so nothing fails. It is safe for concurrent use.
type AddressWatch struct {
	connector *Connector
	// inUse gives the client whose server is compared, or nil if there is none that works.
	inUse func(context.Context) *redis.Client
	// first keeps a connection to a Standalone Redis from the start. A pool may come to hold connections to both servers, and
	// then answers for either.
	first *redis.Client

	doubt atomic.Pointer[Doubt]

	// checking lets one Moved run at a time, and guards the fields below it.
	checking              wait.Mutex
	checked               bool
	alternated, failingAt time.Time
	// answering is the index of the address that last led to a server, so that a dead one does not slow every check.
	answering int
	// firstSaw is the server that first last reached. firstGaveUp says that first has since lost its connection to a server that
	// may still be up.
	firstSaw    identity
	firstGaveUp bool
}

// Doubt is why an address may lead clients to a server other than ours, and since when.
type Doubt struct {
	Since time.Time
	// Err is why no new connection can be made. It is nil if the address alternates between servers.
	Err error
	// Elsewhere says that some new connections are known to reach another server, which unstale cannot follow.
	Elsewhere bool
}

// WatchAddress must be called before the clients that inUse gives are first used.
func (c *Connector) WatchAddress(ctx context.Context, inUse func(context.Context) *redis.Client) *AddressWatch {
	w := &AddressWatch{connector: c, inUse: inUse, checking: wait.NewMutex()}
	if c.Spec.Mode == v1alpha1.RedisStandalone {
		w.first = c.Node(c.Addresses[0])
		w.firstSaw, _ = c.identify(ctx, w.first) // after a failure, Moved dials again
	}
	return w
}

// Close ends the watch's own connection.
func (w *AddressWatch) Close() {
	if w.first != nil {
		_ = w.first.Close()
	}
}

// Doubt is nil unless the address alternates, or cannot be checked.
func (w *AddressWatch) Doubt() *Doubt { return w.doubt.Load() }

// Moved dials afresh, and reports whether new connections keep reaching another server than open ones do. A failure of either is
// no move: a server that is gone breaks its connections, and one that takes no new ones may still be the right one.
func (w *AddressWatch) Moved(ctx context.Context) bool {
	w.checking.Lock()
	defer w.checking.Unlock()
	held := w.held(ctx)
	if len(held) == 0 {
		w.note(nil, false)
		return false
	}
	fresh, err := w.identifyAfresh(ctx)
	defer w.note(err, Code(err) != "" && w.refusedElsewhere(ctx))
	// Strict turns can give one caller the same server each second, so the first check always dials several times.
	if err != nil || w.checked && !slices.ContainsFunc(held, fresh.differs) {
		return false
	}
	w.checked = true
	for range furtherDials {
		if !wait.Sleep(ctx, dialPause) {
			return false
		}
		next, err := w.identifyAfresh(ctx)
		if err != nil {
			return false
		}
		if next.differs(fresh) {
			// A server that is no longer among ours has only restarted or failed over meanwhile.
			if slices.ContainsFunc(held, fresh.differs) || slices.ContainsFunc(w.held(ctx), next.differs) {
				w.alternated = time.Now()
			}
			return false
		}
	}
	return slices.ContainsFunc(w.held(ctx), fresh.differs)
}

// held identifies the masters that open connections reach. A replica refuses our writes, and so needs no watch.
func (w *AddressWatch) held(ctx context.Context) (held []identity) {
	for _, client := range []*redis.Client{w.inUse(ctx), w.first} {
		if client == nil {
			continue
		}
		found, err := w.connector.identify(ctx, client)
		if client == w.first {
			w.noteFirst(found, err)
		}
		if err == nil && found.master() {
			held = append(held, found)
		}
	}
	// Connections that were idle when first gave up have stayed with that server, wherever new ones go.
	if len(held) > 0 && w.firstGaveUp && w.firstSaw.master() {
		held = append(held, w.firstSaw)
	}
	return held
}

func (w *AddressWatch) noteFirst(found identity, err error) {
	// A server that is gone closes or refuses connections. One that is silent, or that answers with an error, may be up.
	if failure, onNetwork := errors.AsType[net.Error](err); onNetwork && failure.Timeout() || Code(err) != "" {
		w.firstGaveUp = true
	} else if err == nil && (!w.firstGaveUp || !w.firstSaw.master() || !w.firstSaw.differs(found)) {
		w.firstSaw, w.firstGaveUp = found, false
	}
}

// refusedElsewhere tells our own server's refusal of a new connection from that of another, such as one with another password: ours
// counts the connections that reach it.
func (w *AddressWatch) refusedElsewhere(ctx context.Context) bool {
	if w.first == nil {
		return false
	}
	arrivals := func() []string {
		pipe := w.first.Pipeline() // the open connection is in the client's pool for pipelines
		reply := pipe.Info(ctx, "stats")
		_, _ = pipe.Exec(ctx) // a failure leaves the reply empty
		info := reply.Val()
		return []string{InfoField(info, "total_connections_received"), InfoField(info, "rejected_connections")}
	}
	before := arrivals()
	_, err := w.identifyAfresh(ctx)
	return Code(err) != "" && before[0] != "" && slices.Equal(before, arrivals())
}

func (w *AddressWatch) note(dialErr error, elsewhere bool) {
	if dialErr == nil {
		w.failingAt = time.Time{}
	} else if w.failingAt.IsZero() {
		w.failingAt = time.Now()
	}
	switch before := w.doubt.Load(); {
	case time.Since(w.alternated) < alternatingFor:
		if before == nil || before.Err != nil {
			w.doubt.Store(&Doubt{Since: w.alternated, Elsewhere: true})
		}
	case dialErr != nil && (elsewhere || before != nil && before.Err != nil && before.Elsewhere):
		w.doubt.Store(&Doubt{Since: w.failingAt, Err: dialErr, Elsewhere: true})
	case dialErr != nil && time.Since(w.failingAt) > uncheckedAfter:
		w.doubt.Store(&Doubt{Since: w.failingAt, Err: dialErr})
	default:
		w.doubt.Store(nil)
	}
}

// identity tells one Redis from another. Two are the same if they share a name.
type identity struct {
	names   []string
	replica bool
}

func (a identity) master() bool { return len(a.names) > 0 && !a.replica }

func (a identity) differs(b identity) bool {
	return len(a.names) > 0 && len(b.names) > 0 && !slices.ContainsFunc(a.names, func(name string) bool { return slices.Contains(b.names, name) })
}

// identityIn reads INFO. The replication ID is shared by the proxies of one service, and by a replica, which gets our deletes
// while its link is up. The run ID outlasts the change of that ID when a master gets its first replica.
func identityIn(info string) identity {
	found := identity{replica: InfoField(info, "role") == "slave"}
	for _, field := range []string{"run_id", "master_replid"} {
		if name := InfoField(info, field); name != "" && (field == "run_id" || InfoField(info, "master_link_status") != "down") {
			found.names = append(found.names, name)
		}
	}
	return found
}

// identify names a Cluster by its nodes, and any other Redis by INFO. A server that denies the question has no names.
func (c *Connector) identify(ctx context.Context, client *redis.Client) (found identity, err error) {
	if c.Spec.Mode == v1alpha1.RedisCluster {
		spans, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // the one that the least ACL allows
		for _, span := range spans {
			for _, node := range span.Nodes {
				if node.ID != "" && !slices.Contains(found.names, node.ID) {
					found.names = append(found.names, node.ID)
				}
			}
		}
		return found, err
	}
	pipe := client.Pipeline()
	server, replication := pipe.Info(ctx, "server"), pipe.Info(ctx, "replication")
	if _, err := pipe.Exec(ctx); err != nil && replication.Val() == "" && server.Val() == "" {
		return found, err
	}
	return identityIn(server.Val() + "\n" + replication.Val()), nil
}

// identifyAfresh finds the server as a client does that starts now: by any of the policy's addresses that leads to one.
func (w *AddressWatch) identifyAfresh(ctx context.Context) (found identity, err error) {
	c := w.connector
	for i := range c.Addresses {
		at := (w.answering + i) % len(c.Addresses)
		address := c.Addresses[at]
		if c.Spec.Mode == v1alpha1.RedisSentinel {
			if address, err = c.askSentinel(ctx, address); err != nil {
				continue
			}
		}
		client := c.Node(address)
		found, err = c.identify(ctx, client)
		_ = client.Close()
		if len(found.names) > 0 {
			w.answering = at
			break
		}
	}
	return found, err
}

func (c *Connector) askSentinel(ctx context.Context, address string) (master string, err error) {
	options := c.options([]string{address}).Simple()
	options.DB, options.CredentialsProviderContext = 0, c.sentinelAccount
	sentinel := redis.NewSentinelClient(options)
	defer sentinel.Close()
	hostAndPort, err := sentinel.GetMasterAddrByName(ctx, c.Spec.Sentinel.MasterName).Result()
	if err != nil {
		return "", err
	}
	if len(hostAndPort) != 2 {
		return "", errors.New("a sentinel gave no address for the master")
	}
	return net.JoinHostPort(hostAndPort[0], hostAndPort[1]), nil
}
