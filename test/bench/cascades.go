package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/cascadebed"
)

const (
	tenants        = 20
	precisionSteps = 100
)

// precision makes random transactions with every key cached, and compares the keys that went with those whose rows changed.
func (l *lab) precision() {
	for _, flavor := range testbed.Flavors {
		server := testbed.StartMySQL(l.t, flavor)
		bed := cascadebed.New(l.t, server, tenants, 1)
		spec := testbed.PolicySpec(server.Spec(bed.Database), l.single.spec, cascadebed.Rules()...)
		spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 100 * time.Millisecond}
		l.empty(l.single)
		u := l.startUnstale(spec)
		status := u.AwaitSettled(l.t, server)
		var changed, deleted, stale int
		for range precisionSteps {
			cached := bed.Values()
			keys := slices.Collect(maps.Keys(cached))
			pipe := l.single.client.Pipeline()
			for _, key := range keys {
				pipe.Set(ctx, key, "", 0)
			}
			_, err := pipe.Exec(ctx)
			require.NoError(l.t, err)

			bed.Commit(bed.Transaction())
			status = u.AwaitSettled(l.t, server)
			now := bed.Values()
			for i, value := range l.single.client.MGet(ctx, keys...).Val() {
				differs := !slices.Equal(cached[keys[i]], now[keys[i]])
				changed, deleted, stale = changed+count(differs), deleted+count(value == nil), stale+count(differs && value != nil)
			}
		}
		fmt.Printf("%-9s %5d keys changed, %5d deleted: %.2f; %d stale; cascades: %+v\n",
			flavor, changed, deleted, float64(deleted)/float64(changed), stale, status.Cascades)
		require.Zero(l.t, stale, "keys were left stale")
		require.LessOrEqual(l.t, deleted, 2*changed)
		u.Kill(l.t)
		server.Kill(l.t)
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

const (
	parents          = 20_000
	childrenEach     = 10
	cascadesEach     = 2000
	cascadesPerBurst = 10
	burstInterval    = 50 * time.Millisecond
)

// lookBack measures what snapshots cost the source, and what keeping the recent changes costs in catching up.
func (l *lab) lookBack() {
	l.sql(fmt.Sprintf(`SET sql_log_bin = 0; CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent SELECT id FROM product WHERE id <= %d;
		CREATE TABLE child (id INT PRIMARY KEY, parent_id INT, n INT, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
		INSERT INTO child SELECT id, id %% %[1]d + 1, 0 FROM product WHERE id <= %d`, parents, parents*childrenEach))
	on := l.spec(l.single, v1alpha1.StrategyDelete, "child", "child:#{id}")
	off := *on.DeepCopy()
	off.Source.MySQL.LookBack = &metav1.Duration{}

	rewind := l.bookmark(l.single, on)
	l.loop(parents*childrenEach, "UPDATE child SET n = n + 1 WHERE id = i + 1")
	rates := medians(l.catchingUp(l.single, rewind, "child:", parents*childrenEach, on), l.catchingUp(l.single, rewind, "child:", parents*childrenEach, off))
	fmt.Printf("catching up on one-row transactions of a child table: %.0f rows/s, and %.0f without looking back\n", rates[0], rates[1])

	l.empty(l.single)
	u := l.startUnstale(on)
	defer u.Kill(l.t)
	u.AwaitSettled(l.t, l.mysql)
	idle := l.loadDuring(func() { time.Sleep(idleTime) })
	fmt.Printf("idle: %.1f statements and %.1f ms of the source's time a second\n", idle.statements/idle.seconds, idle.milliseconds/idle.seconds)

	db := l.mysql.Open(l.t, l.database)
	busy := l.loadDuring(func() {
		bursts := time.Tick(burstInterval)
		for id := 1; id <= cascadesEach; id++ {
			_, err := db.Exec(fmt.Sprint("DELETE FROM parent WHERE id = ", id))
			if require.NoError(l.t, err); id%cascadesPerBurst == 0 {
				<-bursts
			}
		}
	})
	fmt.Printf("%.0f cascades a second, of %d rows each: %.1f statements, %.1f rows and %.2f ms of the source's time for each; %+v\n",
		cascadesEach/busy.seconds, childrenEach, busy.statements/cascadesEach, busy.rows/cascadesEach, busy.milliseconds/cascadesEach,
		u.AwaitSettled(l.t, l.mysql).Cascades)
}

type load struct{ seconds, statements, rows, milliseconds float64 }

// loadDuring counts all statements of unstale's account.
func (l *lab) loadDuring(work func()) (during load) {
	read := func() (sum load) {
		require.NoError(l.t, l.mysql.Root.QueryRow(`SELECT SUM(count_star), SUM(sum_rows_examined), SUM(sum_timer_wait) / 1e9
			FROM performance_schema.events_statements_summary_by_user_by_event_name WHERE user = '`+testbed.User+`'
			AND event_name LIKE 'statement/sql/%'`).Scan(&sum.statements, &sum.rows, &sum.milliseconds))
		return sum
	}
	before, began := read(), time.Now()
	work()
	after := read()
	return load{time.Since(began).Seconds(), after.statements - before.statements, after.rows - before.rows, after.milliseconds - before.milliseconds}
}
