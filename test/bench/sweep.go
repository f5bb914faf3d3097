package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	strangers   = 2_000_000
	sweptKeys   = 1000
	sweptHashes = 500
	distance    = 20 * time.Millisecond
)

// sweep times sweeps under the default settings, from the first TRUNCATE until both have ended.
func (l *lab) sweep() {
	l.sql("CREATE TABLE first (id INT PRIMARY KEY); CREATE TABLE second LIKE first")
	rules := []v1alpha1.Rule{{Name: "first", Table: "first", Keys: []string{"first:#{id}"}}, {Name: "second", Table: "second", Keys: []string{"second:#{id}"}}}
	cluster := testbed.StartCluster(l.t, 3, 0)
	for _, in := range []cache{l.single, {cluster.Spec(), cluster.Client, cluster.Nodes}} {
		l.empty(in)
		l.fill(in, "session:", strangers)
		u := l.startUnstale(testbed.PolicySpec(l.mysql.Spec(l.database), in.spec, rules...))
		for _, apart := range []time.Duration{0, 1500 * time.Millisecond} {
			var waits []float64
			took := medians(func() float64 {
				u.AwaitSettled(l.t, l.mysql)
				// unstale adds a few keys of its own.
				size := in.size() + 10
				l.fill(in, "first:", sweptKeys)
				l.fill(in, "second:", sweptKeys)
				stop, began := l.timeGets(in, &waits), time.Now()
				l.sql("TRUNCATE first")
				time.Sleep(apart)
				l.sql("TRUNCATE second")
				testbed.Eventually(l.t, "the keys are gone", func() bool { return in.size() <= size })
				u.Await(l.t, "the sweeps end", func(status v1alpha1.PolicyStatus) bool {
					return !slices.ContainsFunc(status.Sweeps, func(s v1alpha1.SweepStatus) bool { return s.State != v1alpha1.SweepFinished })
				})
				stop()
				return time.Since(began).Seconds()
			})
			fmt.Printf("%d master(s), two tables %-4s apart: %.1f s; another client's p99 %.1f ms\n", len(in.masters), apart, took[0], quantile(waits, 0.99))
		}
		u.Kill(l.t)
		l.empty(in)
	}
	for _, node := range cluster.Nodes {
		node.Kill(l.t)
	}
	l.sweepHashes(rules)
}

// timeGets adds the milliseconds that each GET takes, until stop is called.
func (l *lab) timeGets(in cache, waits *[]float64) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var client sync.WaitGroup
	client.Go(func() {
		for n := 1; running.Err() == nil; n++ {
			began := time.Now()
			in.client.Get(ctx, fmt.Sprint("session:", n))
			*waits = append(*waits, float64(time.Since(began))/float64(time.Millisecond))
			time.Sleep(time.Millisecond)
		}
	})
	return func() {
		cancel()
		client.Wait()
	}
}

func (l *lab) sweepHashes(rules []v1alpha1.Rule) {
	rules[0].Keys, rules[0].Effects = nil, []v1alpha1.Effect{{DeleteField: &v1alpha1.DeleteField{Key: "first:#{id}", Field: "#{id}"}}}
	far, target := testbed.StartProxy(l.t, l.single.masters[0].Address), l.single.spec
	far.Delay(l.t, distance)
	target.Addresses = []string{far.Address}
	u := l.startUnstale(testbed.PolicySpec(l.mysql.Spec(l.database), target, rules...))
	defer u.Kill(l.t)
	took := medians(func() float64 {
		u.AwaitSettled(l.t, l.mysql)
		for id := range sweptHashes {
			require.NoError(l.t, l.single.client.HSet(ctx, fmt.Sprint("first:", id), 1, "", 2, "", 3, "").Err())
		}
		began := time.Now()
		l.sql("TRUNCATE first")
		testbed.Eventually(l.t, "the hashes are gone", func() bool { return len(l.single.client.Keys(ctx, "first:*").Val()) == 0 })
		return time.Since(began).Seconds()
	})
	fmt.Printf("%d hashes, with Redis %s away: %.1f s\n", sweptHashes, distance, took[0])
}
