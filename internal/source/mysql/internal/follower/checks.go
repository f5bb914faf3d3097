package follower

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

const (
	// Routine checks find DDL that was kept out of the binlog and that no table map gives away, such as new labels of an ENUM.
	routineInterval  = 30 * time.Second
	tablesPerRoutine = 8
	retryInterval    = 2 * time.Second
	// checkTrail is how long Done waits for a check. After that only Pending tells of it, so that a locked table does not
	// hold up the checkpoint.
	checkTrail = 1500 * time.Millisecond
)

// check is one reading of definitions from the server.
type check struct {
	tables map[row.TableName]bool
	// search adds the followed tables of the scope's databases.
	search bool
	from   *savepoint
	// redefined says where the stream last met DDL on each name while the check ran.
	redefined map[row.TableName]conn.Position
}

// checks runs two checks at a time, so that a first check does not wait behind the retries of a locked table.
type checks struct {
	queued, first, retry *check
	// searchFailed says that the retry must search.
	searchFailed       bool
	retryAt, routineAt time.Time
	nextRoutine        int
}

func newCheck() *check {
	return &check{tables: map[row.TableName]bool{}, redefined: map[row.TableName]conn.Position{}}
}

func (f *follower) queuedCheck() *check {
	if f.checks.queued == nil {
		f.checks.queued = newCheck()
		f.checks.queued.from = f.cursor.savepoint()
	}
	return f.checks.queued
}

func (c *checks) oldest() (from *savepoint) {
	for _, check := range [...]*check{c.first, c.queued} {
		if check != nil {
			from = older(from, check.from)
		}
	}
	return from
}

// expire lets Done go on past slow checks, and says whether there were any.
func (c *checks) expire() (expired bool) {
	for _, check := range [...]*check{c.first, c.queued} {
		if check != nil && check.from != nil && time.Since(check.from.taken) > checkTrail {
			check.from, expired = nil, true
		}
	}
	return expired
}

func (c *checks) noteRedefined(now conn.Position, names []row.TableName) {
	for _, check := range [...]*check{c.first, c.retry} {
		if check == nil {
			continue
		}
		for _, name := range names {
			if len(check.redefined) >= maxRedefined {
				name = anyTable
			}
			check.redefined[name] = now
		}
	}
}

func (f *follower) startChecks() {
	c := &f.checks
	if c.first == nil && c.queued != nil {
		next := c.queued
		c.queued, f.cursor.outdated = nil, true
		maps.DeleteFunc(next.tables, func(name row.TableName, _ bool) bool { return f.doubts[name] == nil || f.isAhead(name) })
		f.startCheck(&c.first, next)
	}
	now := time.Now()
	if c.retry != nil || now.Before(c.retryAt) {
		return
	}
	next := newCheck()
	c.retryAt, next.search, c.searchFailed = now.Add(retryInterval), c.searchFailed, false
	for name := range f.doubts {
		if !c.first.holds(name) && !c.queued.holds(name) && !f.isAhead(name) {
			next.tables[name] = true
		}
	}
	if len(f.ahead) == 0 && now.After(c.routineAt) {
		all := f.catalog.All()
		if c.nextRoutine >= len(all) {
			c.nextRoutine = 0
		}
		for _, t := range all[c.nextRoutine:min(c.nextRoutine+tablesPerRoutine, len(all))] {
			next.tables[t.Name] = true
		}
		c.routineAt, c.nextRoutine = now.Add(routineInterval), c.nextRoutine+tablesPerRoutine
	}
	f.startCheck(&c.retry, next)
}

func (c *check) holds(name row.TableName) bool { return c != nil && c.tables[name] }

// startCheck keeps a check in *running until it is answered.
func (f *follower) startCheck(running **check, c *check) {
	if len(c.tables) == 0 && !c.search {
		return
	}
	*running = c
	server, now := f.server, f.cursor.stream.Seen()
	request := schema.Request{Tables: slices.Collect(maps.Keys(c.tables)), Wanted: f.follows}
	if c.search {
		request.Databases = f.scope.Databases()
	}
	f.background.run(f.cursor.stream, func(ctx context.Context) func() error {
		var s *schema.Snapshot
		err := server.AwaitVisible(ctx, now)
		if err == nil {
			s, err = schema.Load(ctx, server, request)
		}
		return func() error {
			*running, f.cursor.outdated = nil, true
			if err != nil {
				f.checkFailed(c, err)
				return nil
			}
			return f.checkAnswered(c, s)
		}
	})
}

func (f *follower) checkFailed(c *check, err error) {
	f.checks.searchFailed = f.checks.searchFailed || c.search
	for name := range c.tables {
		if d := f.doubts[name]; d != nil {
			d.failure = err.Error()
		}
	}
}

func (f *follower) checkAnswered(c *check, s *schema.Snapshot) error {
	// The stream has gone on, and may have met DDL that is later than the snapshot.
	outdated := func(name row.TableName) bool {
		at, redefined := c.redefined[name]
		return redefined && !s.At.Covers(at)
	}
	for name, t := range s.Tables {
		if slices.ContainsFunc(dependenciesOf(name, t), outdated) {
			delete(s.Tables, name)
			if f.doubts[name] != nil || t != nil && f.follows(name) && f.catalog.Table(name) == nil {
				f.recheck(name)
			}
		}
	}
	maps.DeleteFunc(s.Charsets, func(database, _ string) bool {
		return outdated(row.TableName{Database: database}) || outdated(anyTable)
	})
	for name, unread := range s.Unread {
		f.noteUnread(name, unread)
	}
	if len(s.Tables) == 0 && len(s.Charsets) == 0 {
		return nil
	}
	return f.addSnapshot(s)
}

// noteUnread leaves a table to the retries. One that was only checked as a routine is not doubted for being locked.
func (f *follower) noteUnread(name row.TableName, unread schema.Unread) {
	t := f.catalog.Table(name)
	if f.doubts[name] == nil && t == nil && f.follows(name) && len(f.doubts) < maxDoubts {
		f.doubts[name] = &doubt{}
	}
	d := f.doubts[name]
	if d == nil {
		return
	}
	if unread.Changing {
		f.recheck(name)
		return
	}
	if d.failure = unread.Cause; t != nil && len(t.Columns) == 0 {
		t = t.Named(name)
		t.Unread = unread.Cause
		f.put(t)
	}
}
