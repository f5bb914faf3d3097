// Package redisqueue keeps the retry queue in Redis Streams. lua/prelude.lua describes its keys.
package redisqueue

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/wait"
)

//go:embed lua
var luaFiles embed.FS

var (
	pushScript   = script("push")
	intactScript = script("intact")
	statsScript  = script("stats")
	indexScript  = script("index")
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

type queue struct {
	connector *redisclient.Connector
	current   atomic.Pointer[redis.UniversalClient]
	inTarget  bool
	spec      v1alpha1.Retry
	rules     []v1alpha1.Rule

	inbox, ready, waiting, dead string
	keys                        []string

	// writing orders pushes and guards what is known of them.
	writing wait.Mutex
	// writer names this Queue's pushes, and lastPush is the number that Redis gave the latest.
	writer   string
	lastPush int64
	// lost says that a push went missing, and that Intact has yet to report it.
	lost bool

	// following guards address, which is nil until the queue is first counted.
	following wait.Mutex
	address   *redisclient.AddressWatch

	// indexing guards scan.
	indexing wait.Mutex
	scan     indexScan
}

// Open returns a policy's queue in the connector's Redis. It dials nothing yet.
func Open(p *policy.Policy, connector *redisclient.Connector) (retry.Queue, error) {
	client, err := connector.Client()
	if err != nil {
		return nil, err
	}
	key := func(name string) string { return keyspace.State(p.StateID(), "retry:"+name) }
	q := &queue{
		connector: connector, inTarget: policy.QueueInTarget(&p.Spec), spec: p.Spec.Retry, rules: p.Spec.Rules,
		writing: wait.NewMutex(), writer: rand.Text(), indexing: wait.NewMutex(), following: wait.NewMutex(),
		inbox: faileddelete.Stream(p.StateID()), ready: key("ready"), waiting: key("waiting"), dead: key("dead"),
	}
	q.current.Store(&client)
	q.keys = []string{q.inbox, q.ready, q.waiting, key("live"), q.dead, key("writers"), key("ages"), key("labels")}
	return q, nil
}

func (q *queue) run(ctx context.Context, conn redis.Scripter, script *redis.Script, args ...any) *redis.Cmd {
	return script.Run(ctx, conn, q.keys, append(args, time.Now().UnixMilli())...)
}

func (q *queue) Push(ctx context.Context, entries []retry.Entry) error {
	q.writing.Lock()
	defer q.writing.Unlock()
	limit := q.spec.Queue.MaxEntries
	for batch := range slices.Chunk(entries, retry.BatchSize) {
		if err := q.push(ctx, batch, limit); err != nil {
			return err
		}
		limit = math.MaxInt32 // or more entries than the cap could never be pushed
	}
	return nil
}

func (q *queue) push(ctx context.Context, batch []retry.Entry, limit int32) error {
	args := []any{q.writer, q.lastPush, limit}
	for _, e := range batch {
		args = append(args, e.ID(), e.Encode(), labelOf(e))
	}
	number, err := q.run(ctx, q.client(), pushScript, args...).Int64()
	switch {
	case err != nil:
		return q.explain(err)
	case number == 0:
		return retry.Full(limit)
	case number < 0:
		q.noteLoss()
		return q.push(ctx, batch, limit)
	}
	q.lastPush = number
	return nil
}

// noteLoss takes a new writer name, so that the numbers of later pushes cannot hide the loss of earlier ones.
func (q *queue) noteLoss() { q.writer, q.lastPush, q.lost = rand.Text(), 0, true }

func (q *queue) Intact(ctx context.Context, mark string) (string, bool, error) {
	q.writing.Lock()
	defer q.writing.Unlock()
	writer, number, ours := strings.Cut(mark, ":")
	if !ours {
		number = "0"
	}
	reply, err := q.run(ctx, q.client(), intactScript, writer, number, q.writer, q.lastPush, rand.Text()).StringSlice()
	if redisclient.Refused(err) {
		err = cmp.Or(redisclient.Probe(ctx, q.client(), q.ready), err) // which names a server that cannot run our scripts
	}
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

func (q *queue) KeepWarm(ctx context.Context) {
	var warmer redisclient.Warmer
	for ok := true; ok; ok = wait.Tick(ctx, redisclient.WarmInterval) {
		if node := q.master(ctx); node != nil {
			warmer.Touch(ctx, node, q.keys)
		}
	}
}

// Warning reads INFO, because managed services deny CONFIG. What cannot be read is no cause for a warning.
func (q *queue) Warning(ctx context.Context) *problem.Problem {
	node := q.master(ctx)
	if node == nil {
		return nil
	}
	info := node.InfoMap(ctx, "memory")
	eviction := info.Item("Memory", "maxmemory_policy")
	switch {
	case !strings.HasPrefix(eviction, "allkeys-") || info.Item("Memory", "maxmemory") == "0":
		return nil
	case eviction == "allkeys-random":
		return problem.Stalled(v1alpha1.ReasonQueueEvictable, "the retry queue is in a Redis with maxmemory-policy %s, which may evict it "+
			"and so cause a sweep; use another policy there, such as allkeys-lru, or name another server in retry.queue", eviction)
	}
	return problem.Passing(v1alpha1.ReasonQueueEvictable, "the retry queue is in a Redis with maxmemory-policy %s, which may evict it while "+
		"no syncer runs to keep it in use, and so cause a sweep; to rule that out, use a volatile-* policy there, or name another server in retry.queue", eviction)
}

func (q *queue) explain(err error) error {
	if _, explained := errors.AsType[*problem.Problem](err); explained || err == nil {
		return err
	}
	where := strings.Join(q.connector.Addresses, ", ")
	switch {
	case redisclient.LoginRefused(err):
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable,
			"the retry queue's Redis at %s refused the account (%w); correct the Secret in its secretRef.%s", where, err, q.connector.LoginHint())
	case redisclient.Denied(err):
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable, "the retry queue's Redis at %s denied a command (%w); %s",
			where, err, q.connector.ACLRemedy(err))
	case redisclient.ScriptRemedy(err) != "":
		return problem.Stalled(v1alpha1.ReasonQueueUnavailable, "the retry queue's Redis at %s: %w; %s", where, err, redisclient.ScriptRemedy(err))
	}
	return problem.Passing(v1alpha1.ReasonQueueUnavailable, "the retry queue's Redis at %s failed: %w; check that it runs and can be reached", where, err)
}
