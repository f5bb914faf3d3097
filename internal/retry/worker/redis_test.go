package worker

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/faileddelete"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/test/testbed"
)

// The account has what docs/reference/retry.md asks for, and so neither CONFIG nor the key that it is to delete.
func TestMendedACLHealsOnAFullRedis(t *testing.T) {
	t.Parallel()
	for _, kind := range testbed.RedisKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := testbed.StartRedisKind(t, kind)
			f := onRedis(t, server)
			f.spec.DeadLetters.DisableRetry = false
			server.Do(t, "ACL", "SETUSER", "app", "on", ">secret", "~unstale:*", "~user:1", "+@read", "+@write", "+@scripting", "+time", "+info")
			server.Do(t, "MSET", "user:1", "stale", "user:private", "stale")
			require.NoError(t, faileddelete.Publish(t.Context(), server.Client, f.policy.StateID(), "user:1"))
			server.Do(t, "CONFIG", "SET", "maxmemory", "1")
			spec := &f.policy.Spec.Target.Redis.Redis
			spec.SecretRef = f.secret("app", "secret")

			q, mark := f.start()
			f.push(q, "user:private")
			target, err := cache.Connect(t.Context(), f.connect(spec), f.policy.StateID(), false)
			require.NoError(t, err)
			t.Cleanup(target.Close)
			w := f.newWorker()
			w.apply = func(ctx context.Context, effects []effect.Effect) ([]effect.Refusal, []effect.Effect) {
				outcome := target.NewSender(0).Try(ctx, effects)
				return outcome.Refused, outcome.Undelivered
			}
			f.run(w)
			f.awaitStats(q, retry.Stats{DeadLettered: 1})
			require.Equal(t, []any{nil, "stale"}, server.Do(t, "MGET", "user:1", "user:private"))
			require.Contains(t, f.deadLetters(q)[0].Error, "NOPERM")

			server.Do(t, "ACL", "SETUSER", "app", "~user:*")
			f.awaitStats(q, retry.Stats{})
			require.Zero(t, server.Do(t, "EXISTS", "user:private"))
			require.NotContains(t, f.logs.String(), "private")
			f.requireIntact(q, mark, true)

			require.Nil(t, q.Warning(t.Context()))
			server.Do(t, "CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
			require.Equal(t, v1alpha1.ReasonQueueEvictable, q.Warning(t.Context()).Reason)

			server.Do(t, "ACL", "SETUSER", "app", "-xreadgroup")
			require.Contains(t, f.awaitReady(w, metav1.ConditionFalse, v1alpha1.ReasonQueueUnavailable), "ACL SETUSER")
		})
	}
}

func TestRollbackIsALossOnlyIfItTakesAPush(t *testing.T) {
	t.Parallel()
	server := testbed.StartRedis(t)
	f := onRedis(t, server)
	q, mark := f.start()
	rollBack := func(meanwhile func()) {
		server.Do(t, "SAVE")
		meanwhile()
		server.Kill(t)
		server.Start(t)
	}
	pushUntilTaken := func(q retry.Queue, key string) {
		testbed.Eventually(t, "Redis is back", func() bool { return q.Push(t.Context(), entriesFor(key)) == nil })
	}

	f.push(q, "user:1")
	rollBack(func() { mark = f.requireIntact(q, mark, true) })
	mark = f.requireIntact(q, mark, true)

	// A push that no mark covers yet, hidden behind later ones.
	rollBack(func() { f.push(q, "user:2") })
	pushUntilTaken(q, "user:3")
	f.push(q, "user:4")
	mark = f.requireIntact(q, mark, false)
	mark = f.requireIntact(q, mark, true)

	// The same across a restart of the syncer.
	rollBack(func() {
		f.push(q, "user:5")
		mark = f.requireIntact(q, mark, true)
	})
	successor := f.open()
	pushUntilTaken(successor, "user:6")
	f.push(successor, "user:7")
	f.requireIntact(successor, mark, false)
}

func TestQueueInAnotherRedisFollowsItsFailover(t *testing.T) {
	t.Parallel()
	survives := func(t *testing.T, spec v1alpha1.Redis, disturb func(key string)) {
		f := newFixture(t, v1alpha1.Redis{})
		f.spec.Queue.Redis = &spec
		q, mark := f.start()
		f.startWorker()
		f.push(q, "user:locked")
		f.awaitStats(q, retry.Stats{DeadLettered: 1})
		require.Nil(t, q.Warning(t.Context()))
		disturb(f.key("retry:ready"))
		f.requireIntact(q, mark, true)
		testbed.Eventually(t, "the queue takes a push", func() bool { return q.Push(t.Context(), entriesFor("user:1")) == nil })
		f.awaitDeleted("user:1")
		require.Len(t, f.deadLetters(q), 1)
	}
	t.Run("sentinel", func(t *testing.T) {
		t.Parallel()
		sentinel := testbed.StartSentinel(t)
		survives(t, sentinel.Spec(), func(string) {
			old := sentinel.Master(t)
			sentinel.Failover(t)
			old.Kill(t)
		})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		cluster := testbed.StartCluster(t, 3, 0)
		survives(t, cluster.Spec(), func(key string) {
			masters := cluster.Masters()
			if masters[0] == cluster.MasterOf(t, key) {
				masters = masters[1:]
			}
			cluster.MoveSlot(t, cluster.Slot(t, key), masters[0])
		})
	})
}

func TestStrayMessagesInRedisAreChecked(t *testing.T) {
	t.Parallel()
	f := onRedis(t, testbed.StartRedis(t))
	q, _ := f.start()
	f.redis.Do(t, "XADD", f.key("retry:ready"), "*", "v", "1", "key", "session:1")
	f.redis.Do(t, "XADD", f.key("failed-deletes"), "*", "id", "1", "entry", entriesFor("session:2")[0].Encode())
	f.redis.Do(t, "XADD", f.key("failed-deletes"), "*", "v", "1", "key", "user:1", "key", "user:2")
	f.startWorker()
	f.awaitStats(q, retry.Stats{DeadLettered: 3})
	f.cache.with(func() { require.Empty(t, f.cache.tries) })
}

// The restart brings back the key with its entry, so the verdict on the delete that it undid must not reach the new server.
func TestADeleteThatARestartUndidIsNotCountedAsDone(t *testing.T) {
	t.Parallel()
	for name, dead := range map[string]bool{"entry": false, "dead letter": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.StartRedis(t)
			f := onRedis(t, server)
			q, _ := f.start()
			server.Do(t, "SET", "user:locked", "stale")
			f.push(q, "user:locked")
			if dead {
				stop := f.run(f.newWorker())
				f.awaitStats(q, retry.Stats{DeadLettered: 1})
				stop()
				f.spec.DeadLetters.DisableRetry = false
			}

			taken, restarted := make(chan struct{}), make(chan struct{})
			var tries atomic.Int32
			w := f.newWorker()
			w.apply = func(ctx context.Context, effects []effect.Effect) ([]effect.Refusal, []effect.Effect) {
				if tries.Add(1) == 1 {
					close(taken)
					<-restarted // the test deletes for the worker meanwhile
				} else if server.Client.Del(ctx, effects[0].Key).Err() != nil {
					return nil, effects
				}
				return nil, nil
			}
			f.run(w)
			<-taken
			server.Do(t, "SAVE")
			server.Do(t, "DEL", "user:locked")
			server.Kill(t)
			server.Start(t)
			close(restarted)

			f.awaitStats(q, retry.Stats{})
			require.Zero(t, server.Do(t, "EXISTS", "user:locked"))
		})
	}
}
