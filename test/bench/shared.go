package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	members = 50
	// neighbourInterval is the time between two writes of the members that are not timed, which take turns.
	neighbourInterval = 10 * time.Millisecond
)

// sharing is a lab with a relay. Each member has a database and an account of its own, and the first has the products.
type sharing struct {
	*lab
	source *testbed.SharedSource
	relay  *testbed.Relay
}

func tenant(member int) string { return fmt.Sprint("tenant", member) }

func (l *lab) shared() {
	s := &sharing{lab: l, source: testbed.NewSharedSource(l.t, "main", l.mysql.Address)}
	l.sql(fmt.Sprintf("SET GLOBAL max_connections = 500; CREATE USER relay IDENTIFIED BY '%s'; GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO relay", testbed.Password))
	s.source.Secrets.Secrets["mysql"]["username"] = []byte("relay")
	s.source.Grant(tenant(0), l.database)
	for i := 1; i < members; i++ {
		l.sql(fmt.Sprintf("CREATE DATABASE %[1]s; CREATE TABLE %[1]s.product LIKE product; INSERT INTO %[1]s.product SELECT * FROM product WHERE id <= 1000", tenant(i)))
		s.source.Grant(tenant(i), tenant(i))
	}
	s.relay = s.source.StartRelay(l.t)
	standby := s.source.StartRelay(l.t)
	defer standby.Kill(l.t)

	s.catchUpAlone("bulk", products/1000, bulkUpdate)
	s.catchUpAlone("one-row transactions", products, oneRowUpdate)

	l.empty(l.single)
	var all []*testbed.Unstale
	for i := range members {
		all = append(all, testbed.StartUnstale(l.t, s.policy(i)))
		defer all[i].Kill(l.t)
	}
	s.relay.AwaitCurrent(l.t, members)
	s.takeOver(standby)
	s.traffic(all)
	s.addedLatency()
	fmt.Printf("the relay's peak memory %.0f MiB\n", l.number(l.procFields(s.relay.PID(), "status", "VmHWM:")[0])/1024)
}

// policy is a member's. The first is the same policy as the one that reads the binlog itself, so it can resume from that one's checkpoint.
func (s *sharing) policy(member int) string {
	spec, secrets := s.spec(s.single, v1alpha1.StrategyDelete, "product", productKey), testbed.Secrets()
	if member > 0 {
		spec.StateID, spec.Source.MySQL.Database, spec.Rules[0].Keys = tenant(member), tenant(member), []string{tenant(member) + ":#{id}"}
	}
	s.mysql.AddReader(s.t, secrets, tenant(member), spec.Source.MySQL.Database)
	s.source.Join(tenant(member), &spec, secrets)
	return testbed.PolicyYAML(s.t, spec, secrets)
}

func (s *sharing) catchUpAlone(name string, transactions int, update string) {
	spec, policy := s.spec(s.single, v1alpha1.StrategyDelete, "product", productKey), s.policy(0)
	rewind := s.bookmark(s.single, spec)
	s.loop(transactions, update)
	rates := medians(s.catchingUp(s.single, rewind, "product:", products, spec), func() float64 {
		return s.catchUp(s.single, rewind, "product:", products, func() *testbed.Process { return testbed.StartUnstale(s.t, policy).Process })
	})
	fmt.Printf("catching up, %-21s own binlog %7.0f rows/s, member %7.0f rows/s (%.0f%%)\n", name+":", rates[0], rates[1], 100*rates[1]/rates[0])
}

// takeOver times from the leading relay's death until a member has deleted the key of a new change.
func (s *sharing) takeOver(standby *testbed.Relay) {
	s.fill(s.single, "product:", 1)
	began := time.Now()
	s.relay.Kill(s.t)
	s.sql("UPDATE product SET stock = stock + 1 WHERE id = 1")
	s.awaitGone("product:1")
	_, size := s.mysql.Head(s.t)
	fmt.Printf("takeover after SIGKILL %.2f s, with a binlog file of %d MB\n", time.Since(began).Seconds(), size/1e6)
	s.relay = standby
	s.relay.AwaitCurrent(s.t, members)
}

// traffic holds all that MySQL sends to the relay and the members against the binlog, while every member's rows change.
func (s *sharing) traffic(all []*testbed.Unstale) {
	sent := func() float64 {
		return s.number(s.mysql.Value(s.t, `SELECT SUM(variable_value) FROM performance_schema.status_by_user
			WHERE variable_name = 'Bytes_sent' AND (user = 'relay' OR user LIKE 'tenant%')`))
	}
	updates := []string{"UPDATE product SET stock = stock + 1 WHERE id BETWEEN i * 10 + 1 AND i * 10 + 10"}
	s.fill(s.single, "product:", 1000)
	for i := 1; i < members; i++ {
		updates = append(updates, strings.Replace(updates[0], "product", tenant(i)+".product", 1))
		s.fill(s.single, tenant(i)+":", 1000)
	}
	s.sql("FLUSH BINARY LOGS")
	before, mostDumps := sent(), 0.0
	for range 5 {
		s.loop(100, strings.Join(updates, "; "))
		mostDumps = max(mostDumps, s.number(s.mysql.Dumps(s.t)))
	}
	for _, member := range all {
		member.AwaitSettled(s.t, s.mysql)
	}
	bytes := sent() - before
	require.Empty(s.t, append(s.single.client.Keys(ctx, "tenant*").Val(), s.single.client.Keys(ctx, "product:*").Val()...), "keys were left")
	_, logged := s.mysql.Head(s.t)
	fmt.Printf("%d members: at most %.0f dump, %.1f MB sent for %.1f MB of binlog (%.2f x), %s connections\n", members, mostDumps, bytes/1e6, float64(logged)/1e6, bytes/float64(logged),
		s.mysql.Value(s.t, "SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'relay' OR user LIKE 'tenant%'"))
}

// addedLatency times the same commits for the first member, and for a policy beside it that reads the binlog itself.
func (s *sharing) addedLatency() {
	spec := s.spec(s.single, v1alpha1.StrategyDelete, "product", "own:#{id}")
	spec.StateID = "own"
	own := s.startUnstale(spec)
	defer own.Kill(s.t)
	own.AwaitReady(s.t)
	defer s.announceDeletes()()
	defer s.keepNeighboursBusy()()
	for _, pace := range []int{commitsPerSecond / 4, commitsPerSecond} {
		f := mediansOf(func() []float64 {
			s.fill(s.single, "own:", commits)
			s.fill(s.single, "product:", commits)
			delays, rate := s.timeCommits(pace, "own:", "product:")
			added := make([]float64, commits)
			for i := range added {
				added[i] = delays[1][i] - delays[0][i]
			}
			return []float64{rate, quantile(delays[0], 0.5), quantile(delays[1], 0.5), quantile(added, 0.5), quantile(delays[0], 0.99), quantile(delays[1], 0.99)}
		})
		fmt.Printf("at %4.0f commits/s: p50 own binlog %.2f ms, member %.2f ms, median added %.2f ms; p99 %.2f ms and %.2f ms\n", f[0], f[1], f[2], f[3], f[4], f[5])
	}
}

func (s *sharing) keepNeighboursBusy() (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for turn, tick := 0, time.Tick(neighbourInterval); err == nil && running.Err() == nil; turn++ {
			<-tick
			_, err = s.mysql.Root.Exec("UPDATE " + tenant(1+turn%(members-1)) + ".product SET stock = stock + 1 WHERE id = 1")
		}
		return err
	})
	return func() {
		cancel()
		require.NoError(s.t, writer.Wait())
	}
}
