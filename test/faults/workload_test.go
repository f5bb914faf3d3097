package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/cacheaside"
	"github.com/unstale/unstale/test/testbed"
)

// workload is how the application and the policy fill the cache.
type workload string

const (
	// plain readers store what they have read within secondDeleteDelay, or not at all.
	plain workload = "plain"
	// leased readers go through cacheaside, and take up to three times as long.
	leased workload = "leased"
	// refreshed has plain readers, and unstale stores values too.
	refreshed workload = "refreshed"
)

const (
	writeInterval = 20 * time.Millisecond
	// Rows below hotRows are written again and again. Every other row is written at most once a round, so that no later
	// write makes up for a lost delete.
	hotRows = 4
	// Keys of one shelf share a slot, so that moving a slot moves many.
	shelves    = 16
	maxReaders = 200
	// Each writer of a busy config commits busyPace times a second.
	busyWriters = 4
	busyPace    = 140
)

// The writer changes items. Offers change only by TRUNCATE and cascades, so that their sweep hides nothing about items.
var (
	items  = table{"item", 800}
	offers = table{"offer", 200}
	// The keys of a label are found by a lookup among the places, which never change.
	labels = table{"label", 32}
	places = table{"place", labels.size}
	// tickers are what the writers of a busy config change.
	tickers = table{"ticker", 64}
	// shelfRows are the parents of the offers.
	shelfRows = table{"shelf", shelves}

	cachedTables = []table{items, offers, labels, tickers}
)

// rules has one for the table extra, which faults block, alter and drop, and whose keys nobody caches.
func (w workload) rules() []v1alpha1.Rule {
	lookup := v1alpha1.Lookup{Table: places.name, Match: map[string]string{"id": "id"}, Keys: []string{"label:{#{shelf}}:#{id}"}}
	return []v1alpha1.Rule{
		w.rule(items), w.rule(offers),
		{Name: labels.name, Table: labels.name, Lookups: []v1alpha1.Lookup{lookup}, Leases: w == leased},
		{Name: tickers.name, Table: tickers.name, Keys: []string{"ticker:{#{shelf}}:#{id}"}, Leases: w == leased},
		{Name: "extra", Table: "extra", Keys: []string{"extra:#{id}"}},
	}
}

func (w workload) rule(t table) v1alpha1.Rule {
	key := t.name + ":{#{shelf}}:#{id}"
	if w == refreshed {
		version := v1alpha1.Value{Key: key, Format: v1alpha1.FormatText, Columns: []string{"version"}}
		// It leaves half of the rows alone and takes 8 s to return to one, so that it mends nothing before the checker sees it.
		warmUp := &v1alpha1.WarmUp{Where: "id % 2 = 0", RowsPerSecond: int32(t.size / 16), Schedule: "@every 1s"}
		return v1alpha1.Rule{Name: t.name, Table: t.name, Values: []v1alpha1.Value{version}, WarmUp: warmUp}
	}
	return v1alpha1.Rule{Name: t.name, Table: t.name, Keys: []string{key}, Leases: w == leased}
}

func (w *world) prepareWorkload() {
	switch w.workload {
	case plain:
	case leased:
		var err error
		// No stale value may expire before the checker has seen it.
		w.leasing, err = cacheaside.New[string](w.cache.client, cacheaside.Options{TTL: 24 * time.Hour, MaxUncachedLoads: maxReaders})
		require.NoError(w.t, err)
	case refreshed:
		for _, node := range w.cache.nodes {
			w.writeLog.follow(w.t, node.Address)
		}
	}
}

// stock gives tables all of their rows, in a new version.
func (w *world) stock(tables ...table) {
	for _, t := range tables {
		ids := make([]int, t.size)
		for id := range ids {
			ids[id] = id
		}
		w.sql(w.upsert(t, ids...))
	}
}

// upsert takes the version from a counter, so that a row never has the same one twice, even after a lossy failover.
func (w *world) upsert(t table, ids ...int) string {
	version, values := w.version.Add(1), make([]string, len(ids))
	for i, id := range ids {
		values[i] = fmt.Sprintf("(%d, %d, %d)", id, id%shelves, version)
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s ON DUPLICATE KEY UPDATE version = %d", t.name, strings.Join(values, ", "), version)
}

// warm caches every row, except for a third of the items, which readers are to miss. Nothing may be writing.
func (w *world) warm() {
	testbed.Eventually(w.t, "the cache is warm", func() bool {
		pipe := w.cache.client.Pipeline()
		for _, t := range cachedTables {
			values, err := t.values(w.rows.Load())
			if err != nil {
				return false
			}
			for id, value := range values {
				if value == noRow || t == items && id%3 == 0 {
					pipe.Del(ctx, t.key(id))
				} else {
					pipe.Set(ctx, t.key(id), value, 0)
				}
			}
		}
		_, err := pipe.Exec(ctx)
		return err == nil
	})
}

// traffic is the application at work. Its reads and writes may fail, as any application's do while servers are away.
type traffic struct {
	*world
	dice    *rand.Rand
	stop    context.CancelFunc
	writer  sync.WaitGroup
	readers errgroup.Group
	writes  atomic.Int64
	// rates holds the writes of each second.
	rates []int
}

func (w *world) startTraffic(seed uint64) *traffic {
	running, stop := context.WithCancel(ctx)
	t := &traffic{world: w, dice: rand.New(rand.NewPCG(seed, 1)), stop: stop}
	t.readers.SetLimit(maxReaders)
	t.writer.Go(func() { t.run(running) })
	t.writer.Go(func() { t.measure(running) })
	for n := 0; w.busy && n < busyWriters; n++ {
		t.writer.Go(func() { t.runBusy(running, rand.New(rand.NewPCG(seed, uint64(2+n)))) })
	}
	return t
}

func (t *traffic) measure(running context.Context) {
	for {
		before, began := t.writes.Load(), time.Now()
		select {
		case <-time.After(time.Second):
			t.rates = append(t.rates, int(float64(t.writes.Load()-before)/time.Since(began).Seconds()))
		case <-running.Done():
			return
		}
	}
}

// runBusy keeps to its pace, and makes up for no more than a short stall.
func (t *traffic) runBusy(running context.Context, dice *rand.Rand) {
	for pace := rate.NewLimiter(busyPace, busyPace/4); pace.Wait(running) == nil; {
		id := dice.IntN(tickers.size)
		if dice.IntN(20) == 0 {
			t.startReader(dice, tickers, id)
		}
		t.exec(t.upsert(tickers, id))
	}
}

// finish waits for the last write and the last fill.
func (t *traffic) finish() {
	t.stop()
	t.writer.Wait()
	_ = t.readers.Wait()
}

func (t *traffic) run(running context.Context) {
	order := t.dice.Perm(items.size - hotRows)
	for turn := 0; running.Err() == nil; turn++ {
		ids := []int{t.dice.IntN(hotRows)}
		if turn%5 != 0 && len(order) > 0 {
			count := min(len(order), 1+t.dice.IntN(4)/3)
			ids, order = order[:count], order[count:]
			for i := range ids {
				ids[i] += hotRows
			}
		}
		// One reader sets out just before the write and one just after, which is when a fill can go wrong.
		t.startReader(t.dice, items, ids[0])
		time.Sleep(writeInterval)
		t.write(ids)
		t.startReader(t.dice, items, ids[len(ids)-1])
		if turn%4 == 0 {
			t.startReader(t.dice, offers, t.dice.IntN(offers.size))
		}
		if turn%8 == 0 {
			id := turn / 8 % labels.size
			t.startReader(t.dice, labels, id)
			t.exec(t.upsert(labels, id))
		}
	}
}

func (t *traffic) write(ids []int) {
	statement := t.upsert(items, ids...)
	if t.dice.IntN(10) == 0 {
		statement = fmt.Sprintf("DELETE FROM item WHERE id = %d", ids[0])
	}
	t.exec(statement)
}

func (t *traffic) exec(statement string) {
	t.writing.RLock()
	defer t.writing.RUnlock()
	if _, err := t.rows.Load().Exec(statement); err == nil {
		t.writes.Add(1)
	}
}

func (t *traffic) startReader(dice *rand.Rand, from table, id int) {
	pause := time.Duration(dice.Int64N(int64(secondDeleteDelay)))
	t.readers.TryGo(func() error {
		if t.workload != leased {
			return t.readPlainly(from, id, pause)
		}
		_, err := t.leasing.Get(ctx, from.key(id), func(context.Context) (string, error) { return t.load(from, id, 3*pause) })
		return err
	})
}

// fillInTime keeps the application's side of the bargain: no fill lands later than secondDeleteDelay after its SELECT.
// Redis judges that, since a command can be held up on its way.
const fillInTime = `
local now = redis.call('TIME')
if now[1] * 1000 + now[2] / 1000 < tonumber(ARGV[2]) then redis.call('MSET', KEYS[1], ARGV[1]) end
return 0`

func (t *traffic) readPlainly(from table, id int, pause time.Duration) error {
	if err := t.cache.client.Get(ctx, from.key(id)).Err(); !errors.Is(err, redis.Nil) {
		return err
	}
	deadline := time.Now().Add(secondDeleteDelay)
	value, err := t.load(from, id, pause)
	if err != nil {
		return err
	}
	return t.cache.client.Eval(ctx, fillInTime, []string{from.key(id)}, value, deadline.UnixMilli()).Err()
}

// load reads a row, and then dawdles.
func (t *traffic) load(from table, id int, pause time.Duration) (value string, err error) {
	err = t.rows.Load().QueryRow(fmt.Sprintf("SELECT version FROM %s WHERE id = %d", from.name, id)).Scan(&value)
	if errors.Is(err, sql.ErrNoRows) {
		value, err = noRow, nil
	}
	time.Sleep(pause)
	return value, err
}

const protectedKeys = "*:9???"

// plantBystanders stores keys that are not unstale's to touch, though most look much like its rules' keys.
func (w *world) plantBystanders() {
	for n := range shelves {
		for _, format := range []string{"login:%d", "item:{%d}:cart", "item:{%d}:7:views", "offer:{%d}:top", "offer:{%d}:9001", "my-offer:{%d}:7"} {
			key := fmt.Sprintf(format, n)
			testbed.Eventually(w.t, "a bystander is stored", func() bool { return w.cache.client.Set(ctx, key, key, 0).Err() == nil })
			w.checker.bystanders = append(w.checker.bystanders, key)
		}
	}
	// No rollback must go back to before them.
	for _, master := range w.cache.masters() {
		for _, replica := range w.cache.replicasOf(master) {
			testbed.Eventually(w.t, "the replica has the bystanders", func() bool {
				return replica.Client.DBSize(ctx).Val() == master.Client.DBSize(ctx).Val()
			})
		}
	}
	for _, node := range w.cache.nodes {
		w.cache.save(node)
	}
}
