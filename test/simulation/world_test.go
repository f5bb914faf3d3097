package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/test/simulation/checker"
	"github.com/unstale/unstale/test/simulation/simnet"
	"github.com/unstale/unstale/test/simulation/simredis"
	"github.com/unstale/unstale/test/simulation/simsource"
)

const (
	lookInterval = 500 * time.Millisecond
	// settleLimit is how long after the last fault the policy may take to be fresh.
	settleLimit = 90 * time.Second
)

var ourKeys = regexp.MustCompile(`^(item|offer|label):\{\d\}:\d+$`)

// bystanders are much like the rules' keys, and must survive every sweep.
var bystanders = []string{"item:{1}:x", "item:{1}:1:views", "item:{a}:1", "items:{2}:2", "offer:{3}:", "offer:{3}:3.5", "session:1"}

// world is the servers, two machines and the application of one seed. It lives in a bubble of testing/synctest, whose
// clock jumps ahead whenever every goroutine waits.
type world struct {
	t      *testing.T
	config config
	// dice belongs to the goroutine that plays the rounds.
	dice  *rand.Rand
	story story
	log   *slog.Logger

	database *simsource.Database
	// queue holds the retry queue, and is the cache unless the config gives it its own.
	cache, queue *simredis.Redis
	policy       *policy.Policy
	started      atomic.Bool
	machines     [2]*machine
	processes    sync.WaitGroup
	// background holds the faults that end by themselves.
	background sync.WaitGroup
	checker    *checker.Checker

	// failure is the first thing that the checker found.
	failure error
}

func newWorld(t *testing.T, seed uint64) *world {
	// The workers' timers keep to a grid from the start of the real process. Joining it makes runs of one seed alike.
	time.Sleep(time.Until(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)))
	wait.Tick(t.Context(), time.Minute)

	w := &world{
		t: t, config: configOf(seed), dice: rand.New(rand.NewPCG(seed, 0)),
		database: simsource.New(append(slices.Collect(maps.Keys(tables)), relatedTable)...),
		checker:  &checker.Checker{Ours: ourKeys.MatchString, Bound: maxStaleness, Lateness: secondDeleteDelay},
	}
	for id := range tables["label"] {
		w.database.Write(0, []simsource.Row{{Table: relatedTable, ID: id}}, nil)
	}
	w.log = w.story.logger()
	w.cache = simredis.New("cache", map[bool]int{true: 3}[w.config.cluster])
	w.cache.OnWrite = w.checker.Wrote
	if w.queue = w.cache; w.config.ownQueue {
		w.queue = simredis.New("queue", 0)
	}
	for _, key := range bystanders {
		w.cache.Do("SET", key, "theirs")
	}
	w.policy = w.config.policy(addresses(w.cache), addresses(w.queue))
	for i := range w.machines {
		m := &machine{world: w, log: w.log.With("machine", i), links: map[string]*simnet.Link{}}
		for _, address := range slices.Concat(addresses(w.cache), addresses(w.queue), []string{sourceAddress}) {
			m.links[address] = &simnet.Link{Latency: w.between(100*time.Microsecond, 4*time.Millisecond)}
		}
		w.machines[i] = m
		m.start()
		time.Sleep(w.between(0, time.Second))
	}
	return w
}

// close ends the workers. The bubble then fails if one has left a goroutine behind.
func (w *world) close() {
	for _, m := range w.machines {
		m.terminate()
	}
	w.processes.Wait()
	time.Sleep(time.Minute) // for the timers of the Redis client
}

func addresses(r *simredis.Redis) (all []string) {
	for _, shard := range r.Shards() {
		all = append(all, shard.Addresses()...)
	}
	return all
}

func (w *world) between(least, most time.Duration) time.Duration { return between(w.dice, least, most) }

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}

// sight is taken between two instants of the clock, when nothing else runs.
func (w *world) sight() checker.Sight {
	synctest.Wait()
	sight := checker.Sight{Truth: map[string]string{}, Cached: w.cache.Strings(), Head: w.database.Head().String()}
	masters := map[*simredis.Shard]checker.Master{}
	sight.MasterOf = func(key string) checker.Master {
		shard := w.cache.MasterOf(key)
		master, known := masters[shard]
		if !known {
			master.ReplicationID = shard.ReplicationID()
			for _, own := range shard.Keys("unstale:") {
				if strings.HasSuffix(own, ":freshness") {
					master.Records = append(master.Records, sight.Cached[own])
				}
			}
			masters[shard] = master
		}
		master.Slot = simredis.Slot(key)
		return master
	}
	for _, r := range allRows {
		sight.Truth[r.key] = w.truth(r.Row)
	}
	for _, m := range w.machines {
		if status := m.status(); status != nil {
			text, err := json.Marshal(status)
			require.NoError(w.t, err)
			sight.Statuses = append(sight.Statuses, text)
		}
	}
	return sight
}

// pass lets time go by under the checker's eyes.
func (w *world) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(min(lookInterval, time.Until(end)))
		_, err := w.checker.Look(w.sight())
		w.failure = cmp.Or(w.failure, err)
	}
}

// settle waits until the policy is fresh, the checkpoint has passed the last write, and no key is stale.
func (w *world) settle() (compared int) {
	for end := time.Now().Add(settleLimit); w.failure == nil; time.Sleep(lookInterval) {
		sight := w.sight()
		settled, err := w.checker.Look(sight)
		switch {
		case err != nil:
			w.failure = err
		case settled:
			return len(sight.Cached)
		case time.Now().After(end):
			w.failure = fmt.Errorf("not settled at %s after %s: %s", sight.Head, settleLimit, sight.Statuses)
		}
	}
	return 0
}
