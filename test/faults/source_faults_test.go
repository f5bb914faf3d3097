package faults

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func viaReplica(c config) bool { return c.viaReplica }

// replicaFaults leave the application writing to the primary, while unstale's source gets none of it.
var replicaFaults = []fault{
	{name: "stop the source's replication", parts: "MySQL", fits: viaReplica, begin: func(w *world) func() {
		w.replica.Exec(w.t, "", "STOP REPLICA")
		return func() { w.replica.Exec(w.t, "", "START REPLICA") }
	}},
	{name: "let the source lag behind its primary", parts: "MySQL", fits: viaReplica, begin: func(w *world) func() {
		w.replica.Delay(w.t, 3600)
		return func() { w.replica.Delay(w.t, 0) }
	}},
}

// tableFaults are troubles of one rule, or of new connections alone.
var tableFaults = []fault{
	{name: "refuse new connections to MySQL", parts: "MySQL", sparesItems: true, begin: func(w *world) func() {
		return w.alterAccount("WITH MAX_USER_CONNECTIONS 1", "WITH MAX_USER_CONNECTIONS 0")
	}},
	{name: "change the password before the Secret", parts: "MySQL", sparesItems: true, begin: func(w *world) func() {
		return w.alterAccount("IDENTIFIED BY 'another'", "IDENTIFIED BY '"+testbed.Password+"'")
	}},
	{name: "lock a lookup's table", parts: "MySQL", sparesItems: true, begin: func(w *world) func() { return w.hold("LOCK TABLES place WRITE") }},
	{name: "block a table by FLUSH", parts: "MySQL", sparesItems: true, begin: func(w *world) func() {
		return w.block("HANDLER extra OPEN", "FLUSH LOCAL TABLES extra")
	}},
	{name: "block a table by RENAME", parts: "MySQL", sparesItems: true, begin: func(w *world) func() {
		return w.block("BEGIN; SELECT * FROM extra", "RENAME TABLE extra TO aside, aside TO extra")
	}},
	{name: "drop a rule's table", parts: "MySQL", sparesItems: true, begin: func(w *world) func() {
		w.sql("DROP TABLE extra")
		return func() { w.sql("CREATE TABLE extra LIKE item") }
	}},
	{name: "alter a table again and again", parts: "MySQL", sparesItems: true, begin: func(w *world) func() {
		return w.repeat(200*time.Millisecond, func(turn int) string { return fmt.Sprintf("ALTER TABLE extra COMMENT '%d'", turn) })
	}},
	{name: "cascade again and again", parts: "rows", sparesItems: true, begin: func(w *world) func() {
		return w.repeat(secondDeleteDelay/2, func(turn int) string { return fmt.Sprint("DELETE FROM shelf WHERE id = ", turn) })
	}},
	{name: "renumber parents, and then delete them", parts: "rows", sparesItems: true, begin: func(w *world) func() {
		return w.repeat(secondDeleteDelay/4, func(turn int) string {
			return fmt.Sprintf("UPDATE shelf SET id = %[2]d WHERE id = %[1]d; DELETE FROM shelf WHERE id = %[2]d", turn%shelves, turn+shelves)
		})
	}},
	{name: "alter the child during look-backs", parts: "rows MySQL", sparesItems: true, begin: func(w *world) func() {
		return w.repeat(secondDeleteDelay/2, func(turn int) string {
			ddl := []string{"ALTER TABLE offer FORCE", "DO 0", "RENAME TABLE offer TO altered, altered TO offer", "DO 0"}[turn%4]
			return fmt.Sprintf("DELETE FROM shelf WHERE id = %d; %s", turn, ddl)
		})
	}},
	{name: "restart during a backlog of cascades", parts: "rows workers", begin: restartInBacklog},
	truncateAmongStrangers,
}

// restartInBacklog kills the workers once more while they sweep for the cascades that they have missed.
func restartInBacklog(w *world) func() {
	workers := []*testbed.Process{w.workers[0].Process, w.workers[1].Process}
	stop, start := w.repeat(secondDeleteDelay/2, func(turn int) string { return fmt.Sprint("DELETE FROM shelf WHERE id = ", turn) }), w.kill(workers...)
	return func() {
		start()
		time.Sleep(between(w.dice, 0, 5*time.Second))
		w.kill(workers...)()
		stop()
	}
}

// truncateAmongStrangers makes the sweep outlast the bound.
var truncateAmongStrangers = fault{name: "truncate a table, in a crowded Redis", parts: "rows", sparesItems: true, begin: func(w *world) func() {
	pipe := w.cache.client.Pipeline()
	for n := range 5 * sweepPace {
		pipe.Set(ctx, fmt.Sprint("stranger:", n), "", 8*time.Second)
	}
	_, _ = pipe.Exec(ctx) // another fault may have Redis away
	var group sync.WaitGroup
	group.Go(func() { _, _ = w.rows.Load().Exec("TRUNCATE offer") })
	return func() { w.afterFaults = append(w.afterFaults, group.Wait) } // the statement may be waiting for a frozen server
}}

// source is the server whose binlog unstale reads.
func (w *world) source() *testbed.MySQL {
	if w.viaReplica {
		return w.replica
	}
	return w.primary
}

func (w *world) alterAccount(change, undo string) func() {
	alter := func(how string) {
		w.source().Exec(w.t, "", "SET sql_log_bin = 0; ALTER USER "+testbed.User+" "+how)
		if w.viaRelay {
			w.source().Exec(w.t, "", "SET sql_log_bin = 0; ALTER USER "+member+" "+how)
		}
	}
	alter(change)
	return func() { alter(undo) }
}

// hold runs statements in a session on the source, which lasts until end is called.
func (w *world) hold(statements string) (end func()) {
	db := w.source().Open(w.t, w.database)
	session, err := db.Conn(ctx)
	require.NoError(w.t, err)
	_, err = session.ExecContext(ctx, statements)
	require.NoError(w.t, err)
	return func() { _, _ = session.Close(), db.Close() }
}

// block makes a statement wait behind a session, and so all later users of its table behind the statement.
func (w *world) block(holder, waiter string) (end func()) {
	release, db := w.hold(holder), w.source().Open(w.t, w.database)
	done := make(chan error, 1)
	go func() {
		_, err := db.Exec(waiter)
		done <- err
	}()
	return func() {
		release()
		require.NoError(w.t, <-done)
		require.NoError(w.t, db.Close())
	}
}

// repeat keeps running statements on the primary. They may fail, as another fault may have that away.
func (w *world) repeat(interval time.Duration, statement func(turn int) string) (end func()) {
	running, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() {
		for turn := 0; running.Err() == nil; turn++ {
			_, _ = w.rows.Load().Exec(statement(turn))
			time.Sleep(interval)
		}
	})
	w.t.Cleanup(stop)
	return func() {
		stop()
		w.afterFaults = append(w.afterFaults, group.Wait) // a statement may be waiting for a frozen server
	}
}
