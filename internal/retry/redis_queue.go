package retry

import (
	"context"
	"crypto/rand"
	"embed"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

//go:embed lua
var luaFiles embed.FS

var (
	pushScript   = script("push")
	intactScript = script("intact")
	statsScript  = script("stats")
	takeScript   = script("take")
	settleScript = script("settle")
	decideScript = script("decide")
)

func script(name string) *redis.Script {
	prelude, _ := luaFiles.ReadFile("lua/prelude.lua")
	body, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return redis.NewScript(string(prelude) + string(body))
}

// redisQueue is a Queue in Redis Streams. lua/prelude.lua describes its keys.
type redisQueue struct {
	connector *redisclient.Connector
	client    redis.UniversalClient
	spec      v1alpha1.Retry
	store     credentials.Store

	inbox, ready, dead string
	keys               []string

	// writing orders pushes and guards what is known of them.
	writing sync.Mutex
	// writer names this Queue's pushes, and lastPush is the number that Redis gave the latest.
	writer   string
	lastPush int64
	// lost says that a push went missing, and that Intact has yet to report it.
	lost bool
}

func openRedis(p *policy.Policy, spec v1alpha1.Redis) (Queue, error) {
	connector, err := redisclient.NewConnector(spec, p)
	if err != nil {
		return nil, err
	}
	client, err := connector.Client()
	if err != nil {
		return nil, err
	}
	key := func(name string) string { return keyspace.State(p.StateID(), "retry:"+name) }
	q := &redisQueue{
		connector: connector, client: client, spec: p.Spec.Retry, store: p, writer: rand.Text(),
		inbox: faileddelete.Stream(p.StateID()), ready: key("ready"), dead: key("dead"),
	}
	q.keys = []string{q.inbox, q.ready, key("waiting"), key("live"), q.dead, key("writers")}
	return q, nil
}

func (q *redisQueue) Close() error { return q.client.Close() }

func (q *redisQueue) Push(ctx context.Context, entries []Entry) error {
	q.writing.Lock()
	defer q.writing.Unlock()
	limit := q.spec.Queue.MaxEntries
	for batch := range slices.Chunk(entries, batchSize) {
		if err := q.push(ctx, batch, limit); err != nil {
			return err
		}
		limit = math.MaxInt32 // or more entries than the cap could never be pushed
	}
	return nil
}

func (q *redisQueue) push(ctx context.Context, batch []Entry, limit int32) error {
	args := []any{q.writer, q.lastPush, limit}
	for _, e := range batch {
		args = append(args, e.ID(), e.encode())
	}
	number, err := pushScript.Run(ctx, q.client, q.keys, args...).Int64()
	switch {
	case err != nil:
		return q.explain(err)
	case number == 0:
		return queueFull(limit)
	case number < 0:
		q.noteLoss()
		return q.push(ctx, batch, limit)
	}
	q.lastPush = number
	return nil
}

// noteLoss goes on under a new name, so that later pushes cannot pass for the lost ones.
func (q *redisQueue) noteLoss() { q.writer, q.lastPush, q.lost = rand.Text(), 0, true }

func (q *redisQueue) Intact(ctx context.Context, mark string) (string, bool, error) {
	q.writing.Lock()
	defer q.writing.Unlock()
	writer, number, ours := strings.Cut(mark, ":")
	if !ours {
		number = "0"
	}
	reply, err := intactScript.Run(ctx, q.client, q.keys, writer, number, q.writer, q.lastPush, rand.Text()).StringSlice()
	if err != nil {
		return "", false, q.explain(err)
	}
	next, markSurvived, ownSurvived := reply[0], reply[1] == "true", reply[2] == "true"
	if !ownSurvived {
		q.noteLoss()
	}
	intact := !q.lost && (mark == "" || ours && markSurvived)
	q.lost = false
	return next, intact, nil
}

func (q *redisQueue) Stats(ctx context.Context) (Stats, error) {
	counts, err := statsScript.Run(ctx, q.client, q.keys).Int64Slice()
	if err != nil {
		return Stats{}, q.explain(err)
	}
	return Stats{Retrying: counts[0], DeadLettered: counts[1]}, nil
}

// Warning reads INFO, because managed services deny CONFIG. What cannot be read is no cause for a warning.
func (q *redisQueue) Warning(ctx context.Context) *problem.Problem {
	node, ok := q.client.(*redis.Client)
	if !ok {
		var err error
		if node, err = q.client.(*redis.ClusterClient).MasterForKey(ctx, q.ready); err != nil {
			return nil
		}
	}
	info := node.InfoMap(ctx, "memory")
	eviction := info.Item("Memory", "maxmemory_policy")
	if !strings.HasPrefix(eviction, "allkeys-") || info.Item("Memory", "maxmemory") == "0" {
		return nil
	}
	return problem.Stalled(v1alpha1.ReasonQueueEvictable, "the retry queue is in a Redis with maxmemory-policy %s, which may evict it "+
		"and so cause a sweep; use noeviction or a volatile-* policy there, or name another server in retry.queue", eviction)
}

func (q *redisQueue) explain(err error) error {
	if err == nil {
		return nil
	}
	where := strings.Join(q.connector.Addresses, ", ")
	switch {
	case redis.IsAuthError(err):
		account, _ := credentials.AccountFor(q.store, q.connector.Spec.SecretRef, q.connector.Addresses...) // only for a hint
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable,
			"the retry queue's Redis at %s refused the account (%w); correct the Secret in its secretRef.%s", where, err, account.Hint())
	case redis.IsPermissionError(err) || strings.Contains(err.Error(), "ACL failure"):
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable, "the retry queue's Redis at %s denied a command (%w); "+
			"run ACL SETUSER with ~unstale:* +@read +@write +@scripting +time +info", where, err)
	}
	return problem.Passing(v1alpha1.ReasonQueueUnavailable, "the retry queue's Redis at %s failed: %w; check that it runs and can be reached", where, err)
}
