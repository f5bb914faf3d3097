package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

var (
	qtyField   = v1alpha1.Effect{DeleteField: &v1alpha1.DeleteField{Key: "stock", Field: "qty:#{id}"}}
	taggedPage = v1alpha1.Effect{DeleteTagged: &v1alpha1.DeleteTagged{Key: "tag:#{id}", Members: "page:*"}}
	viewPrefix = v1alpha1.Effect{DeletePrefix: &v1alpha1.DeletePrefix{Prefix: "view:#{id}:"}}
	itemNews   = v1alpha1.Effect{Publish: &v1alpha1.Publish{Channel: "news", Message: "item #{id}", SweepMessage: "all"}}
)

func counter(key string) v1alpha1.Effect {
	return v1alpha1.Effect{RaiseCounter: &v1alpha1.RaiseCounter{Key: key}}
}

// useEffects leaves the rule with nothing but these.
func (s *shop) useEffects(effects ...v1alpha1.Effect) {
	s.spec.Rules[0].Keys, s.spec.Rules[0].Effects = nil, effects
}

func numbered(format string, count int) (keys []string) {
	for n := range count {
		keys = append(keys, fmt.Sprintf(format, n))
	}
	return keys
}

func (s *shop) tag(set string, members ...string) {
	s.Helper()
	s.fill(members...)
	require.NoError(s.T, s.cache.SAdd(ctx, set, members).Err())
}

func (s *shop) generation(key string) int64 {
	s.Helper()
	value, err := s.cache.Get(ctx, key).Int64()
	require.NoError(s.T, err)
	return value
}

func (s *shop) subscribe(channel string) (next func() string) {
	s.Helper()
	subscription := s.cache.Subscribe(ctx, channel)
	s.Cleanup(func() { _ = subscription.Close() })
	_, err := subscription.Receive(ctx)
	require.NoError(s.T, err)
	return func() string {
		received, err := subscription.ReceiveTimeout(ctx, testbed.Patience)
		require.NoError(s.T, err)
		return received.(*redis.Message).Payload
	}
}

func TestEffectsOfAChangeAndOfASweep(t *testing.T) {
	onBothTopologies(t, func(t *testing.T, s *shop, _ []*testbed.Redis) {
		s.useEffects(qtyField, taggedPage, viewPrefix, counter("page:generation"), counter("view:#{id}:generation"), itemNews)
		s.spec.Rules[0].Leases = true
		s.spec.Target.Redis.Protect = []string{"page:login", "view:1:login", "news"}
		s.spec.Sweep.KeysPerSecond = 100_000
		s.run()
		pages := numbered("page:1:%d", 2000)
		spared := []string{"page:login", "session", "page:untagged", "view:1:login", "view:cart:ab"}
		others := []string{"page:3", "view:10:a", keyspace.Lease("view:10:b")}
		s.fill(slices.Concat(spared, others, []string{"page:2", "view:1:a", "view:1:b:c", keyspace.Lease("view:1:d"), keyspace.Lease(pages[0])})...)
		s.tag("tag:1", append(pages, "page:login", "session")...)
		s.tag("tag:3", "page:3")
		require.NoError(t, s.cache.SAdd(ctx, "tag:1", "page:generation").Err())
		require.NoError(t, s.cache.ZAdd(ctx, "tag:2", redis.Z{Member: "page:2"}).Err())
		require.NoError(t, s.cache.HSet(ctx, "stock", "qty:1", 1, "qty:3", 1, "qty:total", 2).Err())
		require.NoError(t, s.cache.Set(ctx, "view:3:generation", 7, 0).Err())
		message := s.subscribe("news")

		s.update(1, 2)
		require.Equal(t, "item 1", message())
		left, err := s.cached(append(pages, keyspace.Lease(pages[0]))...)
		require.NoError(t, err)
		require.Empty(t, left, "the message came before the deletes")
		s.awaitGone("page:2", "view:1:a", "view:1:b:c", keyspace.Lease("view:1:d"))
		s.settle()
		s.requireKept(slices.Concat(spared, others, []string{"tag:1", "view:1:generation"})...)
		require.ElementsMatch(t, []string{"qty:3", "qty:total"}, s.cache.HKeys(ctx, "stock").Val())
		require.EqualValues(t, 7, s.generation("view:3:generation"))

		before := s.generation("page:generation")
		s.sql("TRUNCATE item")
		require.Empty(t, s.settle().Misses)
		s.awaitGone(others...)
		s.requireKept(append(spared, "tag:3")...)
		require.Equal(t, []string{"qty:total"}, s.cache.HKeys(ctx, "stock").Val())
		require.Greater(t, s.generation("page:generation"), before)
		require.Greater(t, s.generation("view:3:generation"), before)
		testbed.Eventually(t, "the sweep's message comes", func() bool { return message() == "all" })
	})
}

func TestRefusedEffectsAreRetried(t *testing.T) {
	onBothTopologies(t, func(t *testing.T, s *shop, masters []*testbed.Redis) {
		s.useEffects(qtyField, taggedPage, counter("generation"), itemNews)
		s.spec.Retry.MaxAttempts, s.spec.Retry.MaxBackoff = 1000, &metav1.Duration{Duration: 100 * time.Millisecond}
		s.spec.Target.Redis.Protect = []string{"news"}
		s.useRedisUserOn(masters, "~unstale:*", "+@all")
		s.run()
		s.tag("tag:1", numbered("page:%d", 20)...)
		require.NoError(t, s.cache.HSet(ctx, "stock", "qty:1", 1).Err())
		message := s.subscribe("news")
		s.update(1, 1)
		s.settle()
		s.awaitFailedDeletes(v1alpha1.FailedDeletes{Retrying: 4})

		// The set can now be read, but its members are still refused.
		s.useRedisUserOn(masters, "~stock", "~tag:*", "~generation", "&news")
		require.Equal(t, "item 1", message())
		s.awaitFailedDeletes(v1alpha1.FailedDeletes{Retrying: 1})
		s.useRedisUserOn(masters, "~page:*")
		s.awaitGone(append(numbered("page:%d", 20), "stock")...)
		require.Positive(t, s.generation("generation"))
	})
}

func TestCounterNeverRepeatsAValue(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.useEffects(counter("generation"))
	s.useRedisUser(server, "~*", "+@read", "+@write", "+@scripting", "+@connection")
	s.run()
	var last int64
	requireRaised := func(what string) {
		testbed.Eventually(t, "the counter is raised after "+what, func() bool {
			value, _ := s.cache.Get(ctx, "generation").Int64()
			return value > last
		})
		s.settle()
		last = s.generation("generation")
	}
	server.Do(t, "SAVE")
	s.update(1, 1)
	requireRaised("a change")
	server.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	requireRaised("a rollback")
	server.Do(t, "DEL", "generation")
	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	s.update(1, 1)
	requireRaised("an eviction, at maxmemory")

	server.Do(t, "CONFIG", "SET", "maxmemory", "0")
	last = time.Now().UnixNano()
	server.Do(t, "SET", "generation", last)
	s.update(1, 1)
	requireRaised("the application has put it far ahead")
}

func TestTaggedKeysOfAMasterThatWentBackAreDeletedAgain(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 0)
	s.useEffects(taggedPage)
	s.run()
	pages := numbered("page:%d", 50)
	s.tag("tag:1", pages...)
	other := slices.DeleteFunc(cluster.Masters(), func(master *testbed.Redis) bool { return master == cluster.MasterOf(t, "tag:1") })[0]
	other.Do(t, "SAVE")
	s.update(1, 1)
	s.settle()
	other.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	s.awaitGone(pages...)
	require.Empty(t, s.settle().Sweeps)
}

func TestPrefixesAreDurableAndBounded(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.Rules[0].Effects = []v1alpha1.Effect{viewPrefix}
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.run()
	s.fill("item:1", "view:1:a", "view:2:a")
	s.update(1, 1)
	s.awaitGone("item:1")
	s.settle()
	s.Kill(t)
	s.requireKept("view:1:a")
	server.Do(t, "SAVE")
	s.annotate(v1alpha1.AnnotationPauseSweeps, "")
	s.Start(t)
	s.awaitGone("view:1:a")
	s.settle()
	server.Do(t, "DEBUG", "RELOAD", "NOSAVE")
	s.awaitGone("view:1:a")
	require.Len(t, s.settle().Sweeps, 1)
	s.requireKept("view:2:a")

	s.fill("view:10101:a", "view:20100:a")
	s.sql("INSERT INTO item SELECT 10000 + 100 * a.id + b.id, '', 0 FROM item a, item b")
	s.awaitGone("view:10101:a", "view:20100:a")
	require.Contains(t, s.settle().Sweeps[0].Cause, "more prefixes")
}

func TestTaggedKeysAreDeletedWhenTheirSetsMasterReturns(t *testing.T) {
	t.Parallel()
	s, cluster := clusterShop(t, 0)
	s.useEffects(taggedPage)
	s.run()
	pages, holder := numbered("page:%d", 50), cluster.MasterOf(t, "tag:1")
	s.tag("tag:1", pages...)
	holder.Do(t, "SAVE")
	holder.Kill(t)
	s.update(1, 1)
	s.awaitLag(2 * time.Second)
	holder.Start(t)
	s.awaitGone(pages...)
}

func TestACounterIsRaisedAgainAfterALateDelete(t *testing.T) {
	t.Parallel()
	s, server := plainShop(t)
	s.spec.Rules[0].Effects = []v1alpha1.Effect{viewPrefix, counter("generation")}
	s.spec.Retry.MaxAttempts, s.spec.Retry.MaxBackoff = 1000, &metav1.Duration{Duration: 100 * time.Millisecond}
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.useRedisUser(server, "~unstale:*", "~generation", "~view:*", "+@all")
	s.run()
	s.update(1, 1)
	passed := s.mysql.PassedBy(t)
	s.Await(t, "the second delete is made", func(status v1alpha1.PolicyStatus) bool { return passed(status.Checkpoint) })
	for _, release := range []func(){
		func() { s.useRedisUser(server, "~item:*") },
		func() { s.annotate(v1alpha1.AnnotationPauseSweeps, "false") },
	} {
		before := s.generation("generation")
		release()
		testbed.Eventually(t, "the counter is raised", func() bool { return s.generation("generation") > before })
		s.awaitFailedDeletes(v1alpha1.FailedDeletes{})
	}
}
