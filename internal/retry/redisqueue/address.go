package redisqueue

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

var errMoved = errors.New("its address has come to lead to another server")

func (q *queue) client() redis.UniversalClient { return *q.current.Load() }

// master is the client of the server that holds the queue, or nil if a cluster cannot say which that is.
func (q *queue) master(ctx context.Context) *redis.Client {
	client := q.client()
	if cluster, ok := client.(*redis.ClusterClient); ok {
		node, _ := cluster.MasterForKey(ctx, q.ready)
		return node
	}
	return client.(*redis.Client)
}

// followAddress replaces the client if the address leads to another server. Intact then tells whether that has the entries.
// A queue in the target needs none of this, since it is opened again with the target.
func (q *queue) followAddress(ctx context.Context) error {
	if q.inTarget {
		return nil
	}
	q.following.Lock()
	defer q.following.Unlock()
	if q.address == nil {
		q.address = q.connector.WatchAddress(ctx, q.master)
	}
	if q.address.Moved(ctx) {
		client, err := q.connector.Client()
		if err != nil {
			return err
		}
		q.address.Close()
		q.address = q.connector.WatchAddress(ctx, q.master)
		_ = (*q.current.Swap(&client)).Close()
		// The counts of the new server must not pass for all that there is, before Intact has looked at it.
		return errMoved
	}
	switch doubt := q.address.Doubt(); {
	case doubt == nil || !doubt.Elsewhere:
		return nil
	case doubt.Err != nil:
		return doubt.Err
	}
	return problem.Stalled(v1alpha1.ReasonQueueUnavailable, "the retry queue's address %s alternates between Redis servers; "+
		"make it lead to one, as by narrowing the Service's selector", strings.Join(q.connector.Addresses, ","))
}

func (q *queue) Close() error {
	q.following.Lock()
	defer q.following.Unlock()
	if q.address != nil {
		q.address.Close()
	}
	return q.client().Close()
}
