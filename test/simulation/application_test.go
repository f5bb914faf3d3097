package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/test/simulation/simsource"
)

const (
	// noRow is what the application caches for a row that does not exist.
	noRow = "none"
	// hotItems are written again and again. The others are written once a round, so nothing makes up for a lost delete.
	hotItems = 3

	storeIfLeased = `if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('UNLINK', KEYS[2]) redis.call('SET', KEYS[1], ARGV[2]) end`
)

type cachedRow struct {
	simsource.Row
	key string
}

var allRows = func() (rows []cachedRow) {
	for _, table := range slices.Sorted(maps.Keys(tables)) {
		for id := range tables[table] {
			r := simsource.Row{Table: table, ID: id}
			rows = append(rows, cachedRow{r, keyOf(r)})
		}
	}
	return rows
}()

func (w *world) truth(r simsource.Row) string {
	if version := w.database.Version(r); version != 0 {
		return strconv.Itoa(version)
	}
	return noRow
}

// fill caches two thirds of the rows and removes the others, so that some readers miss. Nothing else may be going on.
func (w *world) fill() {
	for _, r := range allRows {
		if w.dice.IntN(3) == 0 {
			w.cache.Do("UNLINK", r.key)
		} else {
			w.cache.Do("SET", r.key, w.truth(r.Row))
		}
	}
}

// application writes rows, with readers that set out just before each write, during its commit and just after.
type application struct {
	world    *world
	dice     *rand.Rand
	stopping atomic.Bool
	running  sync.WaitGroup
	writes   int
}

func (w *world) startApplication() *application {
	a := &application{world: w, dice: rand.New(rand.NewPCG(w.dice.Uint64(), 0))}
	unwritten := slices.Clone(allRows[hotItems:])
	a.dice.Shuffle(len(unwritten), func(i, j int) { unwritten[i], unwritten[j] = unwritten[j], unwritten[i] })
	a.running.Go(func() {
		for ; !a.stopping.Load(); time.Sleep(between(a.dice, 10*time.Millisecond, 400*time.Millisecond)) {
			rows := []cachedRow{allRows[a.dice.IntN(hotItems)]}
			if count := min(a.dice.IntN(4), len(unwritten)); count > 0 {
				rows, unwritten = unwritten[:count], unwritten[count:]
			}
			a.write(rows)
		}
	})
	return a
}

func (a *application) write(rows []cachedRow) {
	var written, deleted []simsource.Row
	commit := between(a.dice, 0, 30*time.Millisecond)
	for _, r := range rows {
		if a.dice.IntN(5) == 0 {
			deleted = append(deleted, r.Row)
		} else {
			written = append(written, r.Row)
		}
		for _, after := range []time.Duration{0, commit * 9 / 10, commit + 10*time.Millisecond} {
			late, token := a.lateness(), strconv.FormatUint(a.dice.Uint64(), 36)
			a.running.Go(func() {
				time.Sleep(after)
				a.world.read(r, late, token)
			})
		}
	}
	a.writes++
	a.running.Go(func() {
		time.Sleep(time.Microsecond) // behind the first readers
		a.world.database.Write(commit, written, deleted)
	})
}

// lateness is the time from a reader's look at the database until it stores what it saw.
func (a *application) lateness() time.Duration {
	switch a.world.config.workload {
	case single:
		return 0
	case leased:
		return between(a.dice, 0, 3*secondDeleteDelay)
	}
	return between(a.dice, 0, secondDeleteDelay)
}

// read is cache-aside. A reader whose Redis is away stores nothing.
func (w *world) read(r cachedRow, late time.Duration, token string) {
	if w.cache.Do("GET", r.key) != nil {
		return
	}
	lease := fmt.Sprintf("unstale:lease:{%d}:%s", r.ID%shelves, r.key)
	if w.config.workload == leased {
		w.cache.Do("SET", lease, token, "NX", "PX", "3000")
	}
	value := w.truth(r.Row)
	time.Sleep(late)
	if w.config.workload == leased {
		w.cache.Do("EVAL", storeIfLeased, "2", r.key, lease, token, value)
	} else {
		w.cache.Do("SET", r.key, value)
	}
}

// stop starts no more writes. The last readers are still under way.
func (a *application) stop() { a.stopping.Store(true) }
