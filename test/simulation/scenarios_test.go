package simulation

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/test/simulation/simredis"
	"github.com/unstale/unstale/test/simulation/simsource"
)

// scenario plays faults in an order that the random schedule seldom finds, on a cluster.
func scenario(t *testing.T, play func(w *world)) {
	const onACluster = 1
	scenarioIn(t, onACluster, play)
}

func scenarioIn(t *testing.T, seed uint64, play func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, seed)
		defer w.close()
		w.settle()
		play(w)
		require.NoError(t, w.failure, &w.story.text)
	})
}

func (w *world) shardWithoutLock() *simredis.Shard {
	shards := w.cache.Shards()
	return shards[(slices.Index(shards, w.lockShard())+1)%len(shards)]
}

func (w *world) passUntil(met func() bool) {
	for !met() {
		w.pass(50 * time.Millisecond)
	}
}

func TestASweepThatOnlyTheOtherLeaderKnewOfIsTakenOver(t *testing.T) {
	scenario(t, func(w *world) {
		first, second, locked, behind := w.leader(), w.standby(), w.lockShard(), w.shardWithoutLock()
		w.fill()
		mend := first.links[behind.Addresses()[0]].Cut()
		for _, r := range allRows {
			w.database.Write(0, []simsource.Row{r.Row}, nil)
		}
		w.pass(2 * time.Second)
		w.database.Purge()

		// The second machine cannot reach the lock, and so leads too. It finds the gap, moves the checkpoint of the
		// master that is behind, and dies before it has swept.
		second.links[locked.Addresses()[0]].Cut()
		w.passUntil(second.leads)
		second.kill()
		mend()
		w.settle()
	})
}

func TestAFormerCheckpointThatARestartBringsBackIsDropped(t *testing.T) {
	scenario(t, func(w *world) {
		from, to := w.cache.Shards()[0], w.cache.Shards()[2]
		require.NotSame(w.t, to, w.lockShard(), "a new leader would drop the key anyway")
		checkpoints := func() []string {
			return slices.DeleteFunc(to.Keys("unstale:"), func(key string) bool { return !strings.HasSuffix(key, ":checkpoint") })
		}
		w.cache.MoveSlot(simredis.Slot(from.Keys("unstale:")[0]), to, func() {})
		require.Len(w.t, checkpoints(), 2)
		restart := w.loseWrites(to, (*simredis.Shard).Restart)
		w.pass(5 * time.Second)
		require.Len(w.t, checkpoints(), 1)

		restart()
		w.pass(5 * time.Second)
		require.Len(w.t, checkpoints(), 1, "it would make every later repair of this master go back to it")
	})
}

func TestARepairThatKeepsFailingTakesASweepOverOnce(t *testing.T) {
	scenario(t, func(w *world) {
		first, second, behind := w.leader(), w.standby(), w.shardWithoutLock()
		mend := second.links[behind.Addresses()[0]].Cut()
		w.database.Truncate("offer")
		w.pass(secondDeleteDelay - 100*time.Millisecond) // the sweep is in the checkpoint, and still waits for slow readers
		first.kill()
		w.passUntil(second.leads)
		w.database.Write(0, []simsource.Row{allRows[0].Row}, nil)
		w.database.Full.Store(true)
		mend()

		w.pass(10 * time.Second)
		swept := second.status().Sweeps
		w.pass(10 * time.Second)
		require.Len(w.t, swept, 1)
		require.Equal(w.t, swept, second.status().Sweeps)

		w.database.Full.Store(false)
		w.settle()
	})
}

func TestALongReplayForOneMasterHoldsUpNoOthers(t *testing.T) {
	scenario(t, func(w *world) {
		leader, locked := w.leader(), w.lockShard()
		slow, other := w.shardWithoutLock(), w.cache.Shards()[(slices.Index(w.cache.Shards(), locked)+2)%3]
		itemOn := func(shard *simredis.Shard) cachedRow {
			return allRows[slices.IndexFunc(allRows, func(r cachedRow) bool {
				w.cache.Do("SET", r.key, w.truth(r.Row))
				return w.cache.MasterOf(r.key) == shard
			})]
		}
		missed := func(shard *simredis.Shard, rows ...simsource.Row) {
			mend := leader.links[shard.Addresses()[0]].Cut()
			w.database.Write(0, rows, nil)
			w.pass(2 * time.Second)
			mend()
			w.pass(2 * time.Second)
		}
		first, second := itemOn(slow), itemOn(other)

		// The first replay looks a label up, and then waits for the live stream to pass a head, which the source does not give.
		w.database.Headless.Store(true)
		missed(slow, first.Row, simsource.Row{Table: "label"})
		missed(other, second.Row)
		require.Nil(w.t, w.cache.Do("GET", second.key))
		require.NotEqual(w.t, w.database.Head().String(), leader.status().Checkpoint, "the first repair is still under way")

		w.database.Headless.Store(false)
		w.settle()
	})
}

func TestDeletesOnAServerThatTheAddressHasLeftDoNotMakeFresh(t *testing.T) {
	const standalone = 0
	scenarioIn(t, standalone, func(w *world) {
		r := allRows[0]
		w.cache.Do("SET", r.key, w.truth(r.Row))
		resume := w.database.HoldReplication(false)
		w.database.Write(0, []simsource.Row{r.Row}, nil)
		w.pass(2 * maxStaleness)
		time.Sleep(wait.UntilTick(time.Second) + 900*time.Millisecond) // just before the next sample
		moveAddress(w)()
		resume()
		for range 200 {
			w.pass(10 * time.Millisecond)
		}
		w.settle()
	})
}

func TestNoConnectionStaysWithAServerThatTheAddressLeftWhileItWasSilent(t *testing.T) {
	const standalone, withOwnQueue = 0, 2
	for _, seed := range []uint64{standalone, withOwnQueue} {
		// Which connections outlast the silence depends on its length.
		for silence := 2 * time.Second; silence < 8*time.Second; silence += 500 * time.Millisecond {
			scenarioIn(t, seed, func(w *world) {
				queue := w.queue.Shards()[0]
				w.fill()
				allow, snapshot := refuseKeys(w), w.snapshot(queue)
				speak := each(w.links(queue.Addresses()...), holdReplies)
				w.pass(silence)
				queue.Move(snapshot)
				speak()
				for _, r := range allRows {
					w.database.Write(0, []simsource.Row{r.Row}, nil)
				}
				w.pass(2 * time.Second)
				allow()
				w.settle()
			})
		}
	}
}

func TestASlotThatMovesAfterAFailedRepairDoesNotHideTheLostDeletes(t *testing.T) {
	for name, replace := range map[string]func(*simredis.Shard, simredis.Snapshot){"failover": (*simredis.Shard).FailOver, "restart": (*simredis.Shard).Restart} {
		for _, direction := range []string{"in", "out"} {
			t.Run(name+", "+direction, func(t *testing.T) {
				scenario(t, func(w *world) {
					lossy := w.shardWithoutLock()
					from, to := w.lockShard(), lossy
					if direction == "out" {
						from, to = to, from
					}
					w.fill()
					moved := allRows[slices.IndexFunc(allRows, func(r cachedRow) bool { return w.cache.MasterOf(r.key) == from })]
					lose := w.loseWrites(lossy, replace)
					for _, r := range allRows {
						w.database.Write(0, []simsource.Row{r.Row}, nil)
					}
					w.pass(3 * time.Second)
					w.database.Full.Store(true) // so the first repair sees the new server, but cannot replay
					lose()
					w.pass(5 * time.Second)

					w.cache.MoveSlot(simredis.Slot(moved.key), to, func() {})
					w.database.Full.Store(false)
					w.pass(10 * time.Second)
					w.settle()
				})
			})
		}
	}
}
