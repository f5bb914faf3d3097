package worker

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/test/testbed"
)

func numbered(format string, count int) (keys []string) {
	for i := range count {
		keys = append(keys, fmt.Sprintf(format, i))
	}
	return keys
}

func TestRefusedKeyBacksOffAndBecomesOneDeadLetter(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		const locked = "user:locked\xff\x00\n"
		f.spec.InitialBackoff, f.spec.MaxBackoff = duration(200*time.Millisecond), duration(time.Minute)
		q, _ := f.start()
		f.push(q, locked, "user:\xfe")
		w, registry := f.newWorker(), prometheus.NewPedanticRegistry()
		w.registry = registry
		f.run(w)
		f.awaitDeleted("user:\xfe")
		f.awaitStats(q, retry.Stats{DeadLettered: 1})

		tries := f.cache.triesOf(locked)
		require.Len(f, tries, 3)
		require.Greater(f, tries[1].Sub(tries[0]), 145*time.Millisecond)
		require.Greater(f, tries[2].Sub(tries[1]), 295*time.Millisecond)
		letter := f.deadLetters(q)[0]
		require.Equal(f, locked, string(letter.Key))
		require.Equal(f, "user", letter.Rule)
		require.EqualValues(f, 3, letter.Attempts)
		require.Contains(f, letter.Error, "NOPERM no access")
		require.True(f, letter.FirstFailedAt.Before(tries[0]) && letter.LastFailedAt.After(tries[2]))

		f.push(q, locked)
		f.awaitStats(q, retry.Stats{DeadLettered: 1})
		testbed.Eventually(f, "status has the count", func() bool {
			counts := w.status().FailedDeletes
			return counts != nil && *counts == v1alpha1.FailedDeletes{DeadLettered: 1}
		})
		metrics, err := registry.Gather()
		require.NoError(f, err)
		require.Regexp(f, `"dead_lettered"}\s*gauge:{value:1}`, fmt.Sprint(metrics))
		require.Contains(f, f.logs.String(), "NOPERM")
		require.NotContains(f, fmt.Sprint(f.logs.String(), w.status(), metrics), "locked")
	})
}

func TestRepeatsCountOnceAndALongWaitHoldsUpNobody(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, _ := f.start()
		f.push(q, "user:slow")
		f.push(q, "user:slow", "user:slow")
		delays := map[string]time.Duration{"user:slow": time.Hour, "user:quick": 10 * time.Millisecond}
		ctx, cancel := context.WithCancel(f.Context())
		var consumer sync.WaitGroup
		defer consumer.Wait()
		defer cancel()
		consumer.Go(func() {
			_ = q.Consume(ctx, func(entries []retry.Entry) (verdicts []retry.Verdict) {
				for _, e := range entries {
					f.cache.apply(ctx, []effect.Effect{{Key: string(e.Key)}})
					e.Attempts++
					verdicts = append(verdicts, retry.Verdict{Fate: retry.Wait, Entry: e, Delay: delays[string(e.Key)]})
				}
				return verdicts
			})
		})
		f.awaitTries("user:slow", 1)
		f.awaitStats(q, retry.Stats{Retrying: 1})
		f.push(q, "user:quick")
		f.awaitTries("user:quick", 3)
	})
}

func TestPushDuringAnAttemptIsTriedAfterIt(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, _ := f.start()
		w := f.newWorker()
		var once sync.Once
		w.apply = func(ctx context.Context, effects []effect.Effect) ([]effect.Refusal, []effect.Effect) {
			defer once.Do(func() { f.push(q, "user:1") })
			return f.cache.apply(ctx, effects)
		}
		f.push(q, "user:1")
		f.run(w)
		f.awaitTries("user:1", 2)
		f.awaitStats(q, retry.Stats{})
	})
}

func TestDeadLetterRefusedAgainDuringAReviewIsNotLost(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, _ := f.start()
		f.push(q, "user:locked")
		stop := f.run(f.newWorker())
		f.awaitStats(q, retry.Stats{DeadLettered: 1})
		stop()
		_, err := retry.Decide(f.Context(), q, retry.Remove, func(retry.Entry) bool {
			f.push(q, "user:locked")
			return true
		})
		require.NoError(f, err)
		f.startWorker()
		f.awaitStats(f.open(), retry.Stats{DeadLettered: 1})
		require.Len(f, f.deadLetters(q), 1)
	})
}

func TestOutageUsesUpNoAttempts(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.spec.MaxAttempts = 1
		f.cache.away, f.cache.noSchema = true, true
		q, _ := f.start()
		f.push(q, "user:1")
		f.publish("1", "user:2")
		f.startWorker()
		f.awaitTries("user:1", 3)
		f.awaitStats(q, retry.Stats{Retrying: 2})
		require.Empty(f, f.cache.triesOf("user:2"))
		f.cache.with(func() { f.cache.away, f.cache.noSchema = false, false })
		f.awaitDeleted("user:1", "user:2")
		require.Empty(f, f.deadLetters(q))
	})
}

func TestWorkersShareAQueueAndTakeOverFromADeadOne(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, _ := f.start()
		keys := numbered("user:%d", 1000)
		f.push(q, keys...)

		survivors := []*consumer{f.newWorker(), f.newWorker()}
		proxy := f.behindProxy()
		doomed, holding := f.newWorker(), make(chan struct{})
		doomed.apply = func(ctx context.Context, effects []effect.Effect) ([]effect.Refusal, []effect.Effect) {
			close(holding)
			<-ctx.Done()
			return nil, effects
		}
		f.run(doomed)
		<-holding
		proxy.Cut(f)

		for _, w := range survivors {
			f.run(w)
		}
		f.awaitDeleted(keys...)
		f.awaitStats(q, retry.Stats{})
		if f.redis != nil {
			require.Len(f, f.redis.Client.XInfoConsumers(f.Context(), f.key("retry:ready"), "workers").Val(), 1)
		}
	})
}

func TestCapsMakeEntriesWait(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.spec.Queue.MaxEntries, f.spec.DeadLetters.MaxEntries = 4, 2
		f.spec.MaxAttempts, f.spec.MaxBackoff = 1, duration(500*time.Millisecond)
		q, _ := f.start()
		keys := numbered("user:locked:%d", 5)
		f.push(q, keys...)
		require.ErrorContains(f, q.Push(f.Context(), entriesFor("user:more")), "raise retry.queue.maxEntries")

		f.startWorker()
		f.awaitStats(q, retry.Stats{Retrying: 3, DeadLettered: 2})
		f.push(q, "user:more")
		f.cache.mend()
		f.awaitStats(q, retry.Stats{DeadLettered: 2})
		_, err := retry.Decide(f.Context(), q, retry.Replay, everyLetter)
		require.NoError(f, err)
		f.awaitDeleted(append(keys, "user:more")...)
	})
}

func TestDeadLettersHealWithoutFlapping(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.spec.MaxAttempts, f.spec.DeadLetters.DisableRetry = 1, false
		q, _ := f.start()
		keys := numbered("user:locked:%d", 300)
		f.push(q, keys...)
		f.startWorker()
		f.awaitStats(q, retry.Stats{DeadLettered: 300})
		for goal := len(f.cache.triesOf(keys[0])) + 5; len(f.cache.triesOf(keys[0])) < goal; {
			stats, err := q.Stats(f.Context())
			require.NoError(f, err)
			require.Equal(f, &v1alpha1.FailedDeletes{DeadLettered: 300}, stats.FailedDeletes())
		}
		f.cache.mend()
		f.awaitDeleted(keys...)
		f.awaitStats(q, retry.Stats{})
	})
}

func TestDeadLettersAreListedDroppedAndReplayedOnRequest(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.spec.MaxAttempts = 1
		q, _ := f.start()
		f.push(q, numbered("user:locked:%d", 2500)...)
		w := f.startWorker()
		f.awaitStats(q, retry.Stats{DeadLettered: 2500})
		f.cache.mend()
		require.Len(f, f.deadLetters(q), 2500)

		dropped, err := retry.Decide(f.Context(), q, retry.Remove, func(e retry.Entry) bool { return string(e.Key) != "user:locked:7" })
		require.NoError(f, err)
		require.Equal(f, 2499, dropped)
		for range 25 { // more often than RabbitMQ delivers a message by default
			require.Equal(f, 1, len(f.deadLetters(q)))
		}
		require.False(f, f.cache.isDeleted("user:locked:7"), "the slow retry is off")

		f.around.requestReplay("now")
		f.awaitDeleted("user:locked:7")
		testbed.Eventually(f, "the request is echoed", func() bool {
			return w.status().HandledRequests[v1alpha1.AnnotationReplayDeadLetters] == "now"
		})
		require.Empty(f, f.deadLetters(q))
		require.False(f, f.cache.isDeleted("user:locked:8"))
	})
}

func TestOnlyOurKeysAreEverDeleted(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		f.policy.Spec.Target.Redis.Protect = []string{"user:login:*"}
		f.spec.DeadLetters.DisableRetry = false
		q, _ := f.start()
		f.publish("1", "user:\xff")
		f.publish("1", "session:1")
		f.publish("1", "user:login:1")
		f.publish("1", "unstale:{x}:checkpoint")
		empty, reasonForEmpty := "", "has no key"
		if f.spec.Queue.RocketMQ != nil { // which takes no empty message
			empty, reasonForEmpty = strings.Repeat("k", 8193), "the most is 8192"
		}
		f.publish("1", empty)
		f.publish("2", "user:2")
		f.publish("", "user:3")
		f.publish("", string(entriesFor("session:2")[0].Encode()))
		queued := entriesFor("user:login:2", "user:renamed", "order:1", "user:4")
		queued[1].Rule, queued[2].Rule, queued[3].Verb = "former", "order", "teleport"
		require.NoError(f, q.Push(f.Context(), queued))
		f.startWorker()
		f.awaitDeleted("user:\xff", "user:renamed")
		f.awaitStats(q, retry.Stats{DeadLettered: 9})

		var reasons strings.Builder
		for _, letter := range f.deadLetters(q) {
			fmt.Fprintln(&reasons, letter.Error)
		}
		for reason, count := range map[string]int{
			"no rule could produce": 1, "is protected": 2, reasonForEmpty: 1, "a version that": 1, "needs its version": 2,
			`rule "order" was removed`: 1, `verb "teleport"`: 1,
		} {
			require.Equal(f, count, strings.Count(reasons.String(), reason), "%q in\n%s", reason, &reasons)
		}
		require.Contains(f, f.logs.String(), "target.redis.protect now covers")

		_, err := retry.Decide(f.Context(), q, retry.Replay, everyLetter)
		require.NoError(f, err)
		asked := f.cache.timesAsked()
		testbed.Eventually(f, "the slow retry has come round", func() bool { return f.cache.timesAsked() > asked+6 })
		f.awaitStats(q, retry.Stats{DeadLettered: 9})
		f.cache.with(func() { require.Len(f, f.cache.tries, 2) })
	})
}

func TestLossIsReportedOnceEvenIfAWorkerMakesTheQueueAgain(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		q, mark := f.start()
		f.push(q, "user:1")
		mark = f.requireIntact(q, mark, true)
		rival, rivalsMark := f.start()
		mark = f.requireIntact(f.open(), mark, true)
		f.requireIntact(rival, rivalsMark, true)

		var losses []func()
		switch {
		case f.redis != nil:
			for _, name := range []string{"failed-deletes", "retry:ready", "retry:waiting", "retry:live", "retry:dead", "retry:writers"} {
				losses = append(losses, func() { f.redis.Do(f, "DEL", f.key(name)) })
			}
		case f.broker != nil:
			losses = append(losses, func() { f.broker.DeleteTopic(f, "unstale_"+f.policy.StateID()+"_retry") })
		default:
			for _, name := range []string{"ready", "wait-16s", "dead"} {
				losses = append(losses, func() {
					_, err := f.channel().QueueDelete("unstale."+f.policy.StateID()+"."+name, false, false, false)
					require.NoError(f, err)
				})
			}
		}
		for _, lose := range losses {
			lose()
			testbed.Eventually(f, "the rival counts again", func() bool {
				_, err := rival.Stats(f.Context())
				return err == nil
			})
			testbed.Eventually(f, "a push is taken", func() bool { return q.Push(f.Context(), entriesFor("user:1")) == nil })
			mark = f.requireIntact(q, mark, false)
			mark = f.requireIntact(q, mark, true)
		}
		f.startWorker()
		f.awaitDeleted("user:1")

		marksOfTheOtherKind := map[bool]string{true: "WITNESS", false: "WRITER:1"}
		f.requireIntact(q, marksOfTheOtherKind[f.redis != nil], false)
	})
}

func TestSilentServerIsAnErrorAndWorkResumes(t *testing.T) {
	onEachQueue(t, func(f *fixture) {
		proxy := f.behindProxy()
		q, mark := f.start()
		w := f.startWorker()
		f.awaitReady(w, metav1.ConditionTrue, v1alpha1.ReasonAsExpected)

		proxy.BlackHole(f)
		require.ErrorContains(f, q.Push(f.Context(), entriesFor("user:1")), proxy.Address)
		f.awaitReady(w, metav1.ConditionFalse, v1alpha1.ReasonQueueUnavailable)
		require.Nil(f, w.status().FailedDeletes, "unknown is absent")

		proxy.Heal(f)
		f.requireIntact(q, mark, true)
		f.push(q, "user:1")
		f.awaitDeleted("user:1")
		f.awaitReady(w, metav1.ConditionTrue, v1alpha1.ReasonAsExpected)
	})
}
