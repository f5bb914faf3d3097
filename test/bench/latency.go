package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	commitsPerSecond = 2000
	commits          = 5 * commitsPerSecond
	writers          = 16
)

// contender deletes the products' keys from when it is started until it is stopped.
type contender struct {
	name  string
	start func() (stop func())
}

func (l *lab) ourselves() contender {
	return contender{"unstale, Delete", func() func() {
		u := l.startUnstale(l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey))
		u.AwaitReady(l.t)
		return func() { u.Kill(l.t) }
	}}
}

func (l *lab) baseline() contender {
	return contender{"baseline (canal)", func() func() {
		process := l.startBaseline(l.gtids())
		return func() { process.Kill(l.t) }
	}}
}

func (l *lab) latency() { l.compareLatency([]contender{l.baseline(), l.ourselves()}) }

// compareLatency times each change from when its client sends COMMIT until Redis announces the delete.
func (l *lab) compareLatency(contenders []contender) {
	defer l.announceDeletes()()
	server := l.single.masters[0]
	figures := mediansOf(func() (figures []float64) {
		for _, c := range contenders {
			l.empty(l.single)
			stop := c.start()
			// One that was frozen has the others' changes to catch up with first.
			ready := fmt.Sprint("product:", commits+1+rand.IntN(products-commits))
			server.Do(l.t, "SET", ready, "")
			l.sql("UPDATE product SET stock = stock + 1 WHERE id = " + strings.TrimPrefix(ready, "product:"))
			l.awaitGone(ready)
			l.fill(l.single, "product:", commits)
			delays, rate := l.timeCommits(commitsPerSecond, "product:")
			stop()
			figures = append(figures, quantile(delays[0], 0.5), quantile(delays[0], 0.99), rate)
		}
		return figures
	})
	for i, c := range contenders {
		p50, p99, rate := figures[3*i], figures[3*i+1], figures[3*i+2]
		fmt.Printf("%-20s p50 %.2f ms (%.2f x the first)  p99 %.2f ms (%.2f x)  at %.0f commits/s\n", c.name, p50, p50/figures[0], p99, p99/figures[1], rate)
	}
}

func (l *lab) awaitGone(key string) {
	deadline := time.Now().Add(testbed.Patience)
	for l.single.client.Exists(ctx, key).Val() != 0 {
		require.True(l.t, time.Now().Before(deadline), "%s was never deleted", key)
		time.Sleep(pollInterval)
	}
}

func (l *lab) announceDeletes() (stop func()) {
	l.single.masters[0].Do(l.t, "CONFIG", "SET", "notify-keyspace-events", "Eg")
	return func() { l.single.masters[0].Do(l.t, "CONFIG", "SET", "notify-keyspace-events", "") }
}

// timeCommits returns, for the keys of each prefix, each commit's delay in milliseconds, and the rate of commits that was reached.
func (l *lab) timeCommits(pace int, prefixes ...string) (delays [][]float64, rate float64) {
	l.durable(true)
	deletes := l.single.masters[0].Client.Subscribe(ctx, "__keyevent@0__:del")
	defer deletes.Close()
	_, err := deletes.Receive(ctx)
	require.NoError(l.t, err)
	db := l.mysql.Open(l.t, l.database)
	defer db.Close()
	db.SetMaxIdleConns(writers)

	var group errgroup.Group
	sent, began := make([]atomic.Int64, commits+1), time.Now()
	for writer := range writers {
		group.Go(func() error {
			for id := writer + 1; id <= commits; id += writers {
				time.Sleep(time.Until(began.Add(time.Duration(id) * time.Second / time.Duration(pace))))
				tx, err := db.Begin()
				if err != nil {
					return err
				}
				if _, err := tx.Exec("UPDATE product SET stock = stock + 1 WHERE id = " + strconv.Itoa(id)); err != nil {
					return err
				}
				sent[id].Store(int64(time.Since(began)))
				if err := tx.Commit(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for range prefixes {
		delays = append(delays, make([]float64, commits))
	}
	for left := len(prefixes) * commits; left > 0; {
		message, err := deletes.ReceiveMessage(ctx)
		require.NoError(l.t, err)
		for i, prefix := range prefixes {
			if id, err := strconv.Atoi(strings.TrimPrefix(message.Payload, prefix)); err == nil {
				delays[i][id-1] = float64(int64(time.Since(began))-sent[id].Load()) / 1e6
				left--
			}
		}
	}
	require.NoError(l.t, group.Wait())
	return delays, commits / time.Since(began).Seconds()
}

// takeover times from the signal to the leader until the standby streams and has deleted the key of a new change.
func (l *lab) takeover() {
	l.empty(l.single)
	spec := l.spec(l.single, v1alpha1.StrategyDoubleDelete, "product", productKey)
	leader := l.startUnstale(spec)
	leader.AwaitReady(l.t)
	standby := l.startUnstale(spec)
	after := func(signal syscall.Signal) func() float64 {
		return func() float64 {
			standby.AwaitCondition(l.t, v1alpha1.ConditionReady, v1alpha1.ReasonStandby)
			l.fill(l.single, "product:", 1)
			began := time.Now()
			require.NoError(l.t, syscall.Kill(leader.PID(), signal))
			standby.AwaitReady(l.t)
			l.sql("UPDATE product SET stock = stock + 1 WHERE id = 1")
			l.awaitGone("product:1")
			took := time.Since(began).Seconds()
			leader.ExitCode(l.t)
			leader.Start(l.t)
			leader, standby = standby, leader
			return took
		}
	}
	took := medians(after(syscall.SIGKILL), after(syscall.SIGTERM))
	fmt.Printf("after SIGKILL %.2f s\nafter SIGTERM %.2f s\n", took[0], took[1])
	leader.Kill(l.t)
	standby.Kill(l.t)
}
