package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

var seedFlag = flag.Uint64("seed", 0, "the seed of the schedule, in place of the test's own choice")

const lookInterval = 300 * time.Millisecond

func TestShortSchedule(t *testing.T) {
	t.Parallel()
	seed := max(*seedFlag, 1)
	runSideBySide(t, seed, 10, "go test ./test/faults -run '%s' -seed %d",
		config{redis: v1alpha1.RedisStandalone, rabbit: true, mysql: testbed.AnyMySQL, workload: plain},
		config{redis: v1alpha1.RedisSentinel, mysql: testbed.AnyMySQL, workload: leased},
		config{redis: v1alpha1.RedisCluster, mysql: testbed.AnyMySQL, workload: refreshed},
	)
}

// tally counts what a schedule did.
type tally struct {
	faults, rounds int
	// sweptRounds are those in which items were swept, which could have hidden a lost delete.
	sweptRounds int
	// sparedRounds are those in which the items had to stay fresh throughout.
	sparedRounds int
	// compared counts the cached values at the rounds' ends.
	compared int
	// stores counts the values that unstale wrote.
	stores int
	// longest is the longest that a key had been stale when it was called fresh.
	longest time.Duration
	// rates holds the writes of each second.
	rates []int
}

// runSideBySide runs a schedule on each config, all at once whatever -parallel says, since most of the time is waiting.
func runSideBySide(t *testing.T, seed uint64, faultsEach int, rerun string, configs ...config) []tally {
	t.Helper()
	var group sync.WaitGroup
	tallies := make([]tally, len(configs))
	for i, c := range configs {
		group.Go(func() {
			t.Run(c.String(), func(t *testing.T) {
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("the seed was %d; to run this schedule again: "+rerun, seed, t.Name(), seed)
					}
				})
				w := newWorld(t, c)
				require.NoError(t, w.run(plan(c, seed, faultsEach), &tallies[i]))
				t.Logf("%d faults in %d rounds", tallies[i].faults, tallies[i].rounds)
				require.Positive(t, tallies[i].compared)
				require.Equal(t, c.workload == refreshed, tallies[i].stores > 0, "whether unstale was seen to store values")
				require.Equal(t, c.workload == refreshed, w.checker.warmed, "whether a warm-up was seen")
			})
		})
	}
	group.Wait()
	return tallies
}

// run plays the rounds until the checker finds something.
func (w *world) run(rounds []round, total *tally) error {
	if _, err := w.settle(); err != nil {
		return fmt.Errorf("before any fault: %w", err)
	}
	for i, r := range rounds {
		w.t.Logf("%s round %d: %s", time.Now().Format(time.TimeOnly), i+1, r)
		if err := w.play(r, total); err != nil {
			return fmt.Errorf("round %d, %s: %w", i+1, r, err)
		}
		total.rounds, total.faults, total.longest = i+1, total.faults+len(r.faults), w.checker.longest
		if causes := w.newItemSweeps(); len(causes) > 0 {
			w.t.Log("items were swept:", causes)
			total.sweptRounds++
		}
	}
	return nil
}

func (w *world) play(r round, total *tally) error {
	w.dice = rand.New(rand.NewPCG(r.seed, 0))
	if w.viaRelay {
		w.leadingRelay = w.shared.Leader(w.t)
	}
	w.warm()
	if w.checker.sparesItems.Store(r.sparesItems()); r.sparesItems() {
		total.sparedRounds++
	}
	traffic := w.startTraffic(r.seed)
	defer traffic.stop()
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var watcher errgroup.Group
	watcher.Go(func() (err error) {
		for ; err == nil && watching.Err() == nil; time.Sleep(lookInterval) {
			_, err = w.checker.look()
		}
		return err
	})

	w.inflict(r, traffic)
	w.afterFaults = callAll(w.afterFaults)
	traffic.finish()
	stopWatching()
	if err := watcher.Wait(); err != nil {
		return fmt.Errorf("while the faults lasted: %w", err)
	}
	var err error
	if total.stores, err = w.writeLog.result(); err != nil {
		return err
	}
	compared, err := w.settle()
	total.compared += compared
	total.rates, w.afterRound = append(total.rates, traffic.rates...), callAll(w.afterRound)
	if err == nil && r.breaks(truncate.parts) {
		w.stock(shelfRows, offers)
		_, err = w.settle()
	}
	return err
}

// callAll returns an empty list.
func callAll(calls []func()) []func() {
	for _, call := range calls {
		call()
	}
	return calls[:0]
}

func (w *world) inflict(r round, traffic *traffic) {
	time.Sleep(secondDeleteDelay)
	var ends []func()
	for _, f := range r.faults {
		time.Sleep(between(w.dice, 0, time.Second))
		ends = append(ends, f.begin(w))
	}
	time.Sleep(r.hold)
	if r.idle {
		traffic.stop()
		time.Sleep(between(w.dice, 0, 2*secondDeleteDelay))
	}
	order := w.dice.Perm(len(ends))
	// A broker can take half a minute to start, and Sentinel promotes no replica that has been cut off for so long.
	if at := slices.IndexFunc(order, func(i int) bool { return r.faults[i].parts == "broker" }); at >= 0 && w.cache.sentinel != nil {
		order = slices.Concat(order[:at], order[at+1:], order[at:at+1])
	}
	for _, i := range order {
		if strings.Contains(r.faults[i].parts, "Redis") {
			w.checker.rollbacks.Add(1)
			ends[i]()
			w.checker.rollbacks.Add(1)
		} else {
			ends[i]()
		}
		time.Sleep(between(w.dice, 0, 500*time.Millisecond))
	}
}

// settle waits until status says that everything so far is handled, and the cache agrees. It returns how many cached
// values it compared then.
func (w *world) settle() (compared int, err error) {
	// A node that Sentinel has reconfigured restarts with the ACL of that moment.
	w.cache.allow("*")
	w.cache.awaitWhole()
	w.sql(w.upsert(table{name: "unwatched"}, 0))
	if w.viaReplica {
		w.replica.AwaitCaughtUp(w.t, w.primary)
	}
	passes := w.source().PassedBy(w.t)
	if w.publisher != "" {
		// A broker's offsets say nothing of the binlog. Fresh does, once the bound has passed.
		settled := time.Now().Add(truthBound)
		passes = func(string) bool { return time.Now().After(settled) }
	}
	for giveUp := time.Now().Add(testbed.Patience); ; time.Sleep(lookInterval) {
		seen, err := w.checker.look()
		if err != nil {
			return 0, err
		}
		if seen.whole && len(seen.stale) == 0 && seen.idle >= 0 && passes(seen.statuses[seen.idle].Checkpoint) {
			if whole, err := w.checker.checkBystanders(); whole {
				w.leader = seen.idle
				return seen.cached, err
			}
		}
		if time.Now().After(giveUp) {
			return 0, fmt.Errorf("unstale has not recovered after %s: %+v", testbed.Patience, seen)
		}
	}
}

var itemSweep = regexp.MustCompile(`msg=sweeping .*rule=item cause=(.*)`)

// newItemSweeps returns the causes of those that the workers have logged since the last call.
func (w *world) newItemSweeps() (causes []string) {
	for i, worker := range w.workers {
		logs := worker.Logs()
		for _, match := range itemSweep.FindAllStringSubmatch(logs[w.logsRead[i]:], -1) {
			causes = append(causes, match[1])
		}
		w.logsRead[i] = len(logs)
	}
	return causes
}
