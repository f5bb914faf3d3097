// Package simsource is a database in memory, and a source.Source that reads it over a simulated network. Like MySQL, it
// logs a transaction before readers can see it.
package simsource

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/test/simulation/simnet"
)

// Name is the database's.
const Name = "shop"

// Row names a row. Every table has the columns id and version.
type Row struct {
	Table string
	ID    int
}

// change is one row's. A version of 0 stands for no row.
type change struct {
	Row
	before, after int
}

type transaction struct {
	at      time.Time
	changes []change
	// truncated names a table whose changes the log does not show.
	truncated string
}

// Database is safe for concurrent use.
type Database struct {
	// Commits keeps logged transactions from becoming visible, as semi-synchronous replication can.
	Commits simnet.Gate
	// Full refuses a new Source, and a second stream to one that has one, as a server at max_connections would, or one whose
	// password has changed.
	Full atomic.Bool
	// Headless fails every question for the head, while the streams go on.
	Headless atomic.Bool

	schema *schema
	locks  map[string]*simnet.Gate

	mu sync.Mutex
	// server rises with each failover. Positions of different servers have no order.
	server int
	log    []transaction
	// purged is the length of the log's start that can no longer be read, and visible that of the part that readers see.
	purged, visible int
	// rows holds the versions that readers see, and logged those at the end of the log.
	rows, logged map[Row]int
	versions     int
	// replication is nil unless the source is behind its primary.
	replication *replication
	// changed is closed, and replaced, whenever any of the above changes.
	changed chan struct{}
}

// New returns a database with empty tables.
func New(tables ...string) *Database {
	d := &Database{schema: &schema{}, locks: map[string]*simnet.Gate{}, rows: map[Row]int{}, logged: map[Row]int{}, changed: make(chan struct{})}
	for _, name := range slices.Sorted(slices.Values(tables)) {
		table := &row.Table{TableName: row.TableName{Database: Name, Name: name}, Columns: []row.Column{{Name: "id"}, {Name: "version"}}, PrimaryKey: []int{0}}
		Codec{}.Describe(table)
		d.schema.Defined, d.locks[name] = append(d.schema.Defined, table), new(simnet.Gate)
	}
	return d
}

// Write commits a transaction that gives rows a version that none has had, and deletes others. Readers see it once the
// commit has taken its time, when Write returns.
func (d *Database) Write(takes time.Duration, written, deleted []Row) {
	d.commit(takes, func() (t transaction) {
		for _, r := range written {
			d.versions++
			t.changes = append(t.changes, change{r, d.logged[r], d.versions})
		}
		for _, r := range deleted {
			if d.logged[r] != 0 {
				t.changes = append(t.changes, change{r, d.logged[r], 0})
			}
		}
		return t
	})
}

// Cascade deletes a row, and logs only that some row of its table is gone.
func (d *Database) Cascade(r Row) {
	d.commit(0, func() transaction { return transaction{truncated: r.Table, changes: []change{{r, d.logged[r], 0}}} })
}

// Truncate empties a table, and logs none of its rows.
func (d *Database) Truncate(table string) {
	d.commit(0, func() transaction {
		t := transaction{truncated: table}
		for r, version := range d.logged {
			if r.Table == table {
				t.changes = append(t.changes, change{r, version, 0})
			}
		}
		return t
	})
}

func (d *Database) commit(takes time.Duration, prepare func() transaction) {
	var server, end int
	d.update(func() {
		t := prepare()
		t.at = time.Now()
		t.apply(d.logged)
		d.log = append(d.log, t)
		server, end = d.server, len(d.log)
	})
	time.Sleep(takes)
	d.Commits.Pass(nil)
	// Transactions become visible in the order of the log, so this one takes the earlier ones along.
	d.update(func() {
		for ; d.server == server && d.visible < end; d.visible++ {
			d.log[d.visible].apply(d.rows)
		}
	})
}

func (t transaction) apply(rows map[Row]int) {
	for _, c := range t.changes {
		if rows[c.Row] = c.after; c.after == 0 {
			delete(rows, c.Row)
		}
	}
}

func (d *Database) update(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
	close(d.changed)
	d.changed = make(chan struct{})
}

// Version is that of a row as readers see it, or 0 if there is none.
func (d *Database) Version(r Row) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rows[r]
}

// Head is the end of what readers see.
func (d *Database) Head() Position {
	d.mu.Lock()
	defer d.mu.Unlock()
	return Position{Server: d.server, Offset: d.visible}
}

// Purge makes the log unreadable up to the head.
func (d *Database) Purge() { d.update(func() { d.purged = d.visible }) }

// FailOver promotes a replica that has only the transactions up to an earlier Head of this server.
func (d *Database) FailOver(replica Position) {
	d.update(func() {
		d.server, d.log, d.visible = d.server+1, slices.Clip(d.log[:replica.Offset]), replica.Offset
		d.purged, d.rows = min(d.purged, d.visible), map[Row]int{}
		for _, t := range d.log {
			t.apply(d.rows)
		}
		d.logged = maps.Clone(d.rows)
	})
}
