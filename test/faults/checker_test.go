package faults

// The checker imports nothing of the product's. It knows unstale only by /status.

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxStaleness is the policy's. It is short, so that most faults outlast it.
	maxStaleness = 3 * time.Second
	// truthBound is how long a key may have been stale when status calls it fresh. A slow reader's fill waits for the second delete.
	truthBound = maxStaleness + secondDeleteDelay
	// sparedBound is how long the items may be stale, whatever status says, under faults that are none of their business.
	sparedBound = 5 * time.Second
	// maxStep is the most that the time between two looks counts towards sparedBound, so that a stalled machine is not blamed.
	maxStep = 600 * time.Millisecond

	// noRow is what the application caches for a row that does not exist.
	noRow = "none"
)

var (
	errStale     = errors.New("stale keys")
	errHeldUp    = errors.New("another rule's trouble has held up keys")
	errBystander = errors.New("bystanders were lost")
)

// table has the ids from 0 up to its size, and a rule of its name. The cache holds each row's version.
type table struct {
	name string
	size int
}

func (t table) key(id int) string { return fmt.Sprintf("%s:{%d}:%d", t.name, id%shelves, id) }

// values returns what the cache may hold, by id.
func (t table) values(db *sql.DB) ([]string, error) {
	rows, err := db.Query("SELECT id, version FROM " + t.name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := slices.Repeat([]string{noRow}, t.size)
	for rows.Next() {
		var id int
		var version string
		if err := rows.Scan(&id, &version); err != nil {
			return nil, err
		}
		values[id] = version
	}
	return values, rows.Err()
}

type condition struct{ Type, Status, Reason, Message string }

type ruleStatus struct{ Name, Staleness string }

type sweepStatus struct{ Rule, State, Cause string }

type status struct {
	Conditions    []condition
	Rules         []ruleStatus
	Checkpoint    string
	FailedDeletes *struct{ Retrying, DeadLettered int }
	Sweeps        []sweepStatus
	WarmUps       []struct{ Stored int }
}

func (s status) fresh() bool {
	return slices.ContainsFunc(s.Conditions, func(c condition) bool { return c.Type == "Fresh" && c.Status == "True" })
}

// vouchesFor goes by the condition, and by the rule's own figure.
func (s status) vouchesFor(rule string) bool {
	return s.fresh() || slices.ContainsFunc(s.Rules, func(r ruleStatus) bool {
		staleness, err := time.ParseDuration(r.Staleness)
		return r.Name == rule && err == nil && staleness <= maxStaleness
	})
}

// idle reports whether the worker is Fresh, and has no sweep or retry left.
func (s status) idle() bool {
	return s.fresh() && s.FailedDeletes != nil && s.FailedDeletes.Retrying+s.FailedDeletes.DeadLettered == 0 &&
		!slices.ContainsFunc(s.Sweeps, func(sweep sweepStatus) bool { return sweep.State != "Finished" })
}

// entry is a stale value. Versions are never used twice, but noRow can be right in between, so it goes with its row's version.
type entry struct{ key, value, row string }

type staleness struct {
	// since is a time at which the entry was stale already. watched is its age, without the machine's stalls.
	since   time.Time
	watched time.Duration
}

type checker struct {
	rows       func() *sql.DB
	cache      redis.UniversalClient
	workers    []string
	bystanders []string
	// sparesItems is set while only faults are under way that must not hold up the items.
	sparesItems atomic.Bool

	// rollbacks is odd while Redis may be going back to earlier data, and rises before and after. A value that comes back between two
	// looks was not there all along, so it counts as new.
	rollbacks     atomic.Int64
	lastRollbacks int64

	// stale holds the stale entries, whatever status has said of them.
	stale    map[entry]staleness
	lastLook time.Time
	// longest is the longest that a key had been stale when it was called fresh.
	longest time.Duration
	// warmed says that a warm-up has been seen to store values.
	warmed bool
}

// sight is what one look found.
type sight struct {
	statuses []status
	// idle is the worker whose status is, or -1.
	idle int
	// whole says that every row and every key could be read.
	whole  bool
	cached int
	stale  []string
}

// look compares every cached value with its row. It reads status, then Redis, then the rows, so a slow look can only
// understate how long an entry had been stale when status called it fresh.
func (c *checker) look() (sight, error) {
	asked, step, before := time.Now(), min(time.Since(c.lastLook), maxStep), c.stale
	rollbacks := c.lastRollbacks
	c.lastLook, c.lastRollbacks, c.stale = asked, c.rollbacks.Load(), map[entry]staleness{}
	s := sight{statuses: c.statuses(), whole: true}
	if s.idle = slices.IndexFunc(s.statuses, status.idle); s.idle >= 0 {
		c.warmed = c.warmed || slices.ContainsFunc(s.statuses[s.idle].WarmUps, func(w struct{ Stored int }) bool { return w.Stored > 0 })
	}
	var failure error
	for _, t := range cachedTables {
		keys := make([]string, t.size)
		for id := range keys {
			keys[id] = t.key(id)
		}
		found, whole := c.get(keys)
		if rollbacks%2 == 1 || rollbacks != c.rollbacks.Load() {
			before = nil
		}
		values, err := t.values(c.rows())
		s.whole, s.cached = s.whole && whole && err == nil, s.cached+len(found)
		vouched := slices.ContainsFunc(s.statuses, func(s status) bool { return s.vouchesFor(t.name) })
		for id, row := range values {
			value, cached := found[keys[id]]
			if !cached || value == row {
				continue
			}
			e := entry{key: keys[id], value: value}
			if value == noRow {
				e.row = row
			}
			age, known := before[e]
			if age.watched += step; !known {
				age = staleness{since: time.Now()}
			}
			c.stale[e] = age
			s.stale = append(s.stale, fmt.Sprintf("%s holds %s, its row %s", e.key, value, row))
			if err := c.judge(t, vouched, asked.Sub(age.since), age.watched); err != nil {
				failure = cmp.Or(failure, fmt.Errorf("%w: %s, after %s\nstatus: %+v", err, s.stale[len(s.stale)-1], asked.Sub(age.since), s.statuses))
			}
		}
	}
	return s, failure
}

func (c *checker) judge(t table, vouched bool, age, watched time.Duration) error {
	if vouched {
		if c.longest = max(c.longest, age); age > truthBound {
			return fmt.Errorf("%w that status calls fresh", errStale)
		}
	}
	if t == items && watched > sparedBound && c.sparesItems.Load() {
		return errHeldUp
	}
	return nil
}

// checkBystanders reports whether all could be read, and errs if one is gone or changed.
func (c *checker) checkBystanders() (whole bool, err error) {
	found, whole := c.get(c.bystanders)
	if lost := slices.DeleteFunc(slices.Clone(c.bystanders), func(key string) bool { return found[key] == key }); whole && len(lost) > 0 {
		return true, fmt.Errorf("%w: %q", errBystander, lost)
	}
	return whole, nil
}

func (c *checker) get(keys []string) (found map[string]string, whole bool) {
	pipe, replies := c.cache.Pipeline(), make([]*redis.StringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipe.Get(ctx, key)
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	found, whole = map[string]string{}, true
	for i, reply := range replies {
		if value, err := reply.Result(); err == nil {
			found[keys[i]] = value
		} else if !errors.Is(err, redis.Nil) {
			whole = false
		}
	}
	return found, whole
}

// statuses has an empty one for a worker that does not answer.
func (c *checker) statuses() []status {
	client, statuses := http.Client{Timeout: maxStep}, make([]status, len(c.workers))
	for i, address := range c.workers {
		if response, err := client.Get("http://" + address + "/status"); err == nil {
			_ = json.NewDecoder(response.Body).Decode(&statuses[i])
			response.Body.Close()
		}
	}
	return statuses
}
