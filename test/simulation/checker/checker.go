// Package checker judges a simulation. It shares no code with the product: it sees rows, keys, the writes that reach Redis,
// the freshness records there, and the JSON that a worker would serve as /status.
package checker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// The ways in which the product can fail.
var (
	ErrStale     = errors.New("stale keys")
	ErrHeldUp    = errors.New("another rule's trouble has held up keys")
	ErrForeign   = errors.New("a key was written that is not ours")
	ErrBackwards = errors.New("a value was replaced by an older one")
)

// Sight is the world at one instant.
type Sight struct {
	// Truth holds what each of the rules' keys must hold if it is cached. A key begins with its rule's name and a colon.
	Truth map[string]string
	// Cached holds the strings in Redis.
	Cached map[string]string
	// Statuses holds the JSON of each worker that answers.
	Statuses [][]byte
	// Head is the source's position, spelt as a checkpoint is in status.
	Head string
	// MasterOf describes the master on which a key is.
	MasterOf func(key string) Master
}

// Master is what a client can learn from the node that gives it a value.
type Master struct {
	ReplicationID string
	Slot          int
	// Records holds the JSON of the freshness records there.
	Records []string
}

type status struct {
	Conditions []struct{ Type, Status string }
	Rules      []struct{ Name, Staleness string }
	Checkpoint string
	// These show work that no longer keeps a key stale, but is not over either.
	FailedDeletes *struct{ Retrying, DeadLettered int }
	Sweeps        []struct{ State string }
}

func (s status) fresh() bool {
	return slices.Contains(s.Conditions, struct{ Type, Status string }{"Fresh", "True"})
}

// vouchesFor goes by the condition, and by the rule's own figure.
func (s status) vouchesFor(rule string, bound time.Duration) bool {
	return s.fresh() || slices.ContainsFunc(s.Rules, func(r struct{ Name, Staleness string }) bool {
		staleness, err := time.ParseDuration(r.Staleness)
		return r.Name == rule && err == nil && staleness <= bound
	})
}

func (s status) idleAt(head string) bool {
	return s.fresh() && s.Checkpoint == head && s.FailedDeletes != nil && s.FailedDeletes.Retrying+s.FailedDeletes.DeadLettered == 0 &&
		!slices.ContainsFunc(s.Sweeps, func(sweep struct{ State string }) bool { return sweep.State != "Finished" })
}

// vouchesFor does as a client must.
func (m Master) vouchesFor(rule string, bound time.Duration) bool {
	return slices.ContainsFunc(m.Records, func(text string) bool {
		var record struct {
			Format        int
			ReplicationID string
			Slots         [][2]int
			Rules         map[string]int64
		}
		return json.Unmarshal([]byte(text), &record) == nil && record.Format == 1 && record.ReplicationID == m.ReplicationID &&
			slices.ContainsFunc(record.Slots, func(span [2]int) bool { return span[0] <= m.Slot && m.Slot <= span[1] }) &&
			time.Since(time.UnixMilli(record.Rules[rule])) <= bound
	})
}

type entry struct{ key, value string }

// Checker remembers what earlier looks found. Only Wrote may be called concurrently.
type Checker struct {
	// Ours says whether a rule can give the key.
	Ours func(key string) bool
	// Bound is the policy's maxStaleness, and Lateness the longest that a reader takes to store what it has read.
	Bound, Lateness time.Duration
	// Spared names a rule whose keys must go within the bound whatever status says, or is empty.
	Spared string

	// Longest is the longest that a key had been stale when it was called fresh.
	Longest time.Duration
	// Stored counts the values that the workers wrote, and Recorded the looks at which a record in Redis vouched for a key.
	Stored   atomic.Int64
	Recorded int

	// staleSince holds since when each stale entry has been there, whatever status said meanwhile.
	staleSince map[entry]time.Time
	badWrite   atomic.Pointer[error]
}

// Wrote judges a write or a delete by a worker. Values are versions, which only rise, or a word for no row.
func (c *Checker) Wrote(key, before, after string) {
	if strings.HasPrefix(key, "unstale:") {
		return
	}
	was, wasErr := strconv.Atoi(before)
	is, isErr := strconv.Atoi(after)
	switch {
	case !c.Ours(key):
		c.badWrite.Store(new(fmt.Errorf("%w: %s", ErrForeign, key)))
	case wasErr == nil && isErr == nil && is < was:
		c.badWrite.Store(new(fmt.Errorf("%w: %s went from %d to %d", ErrBackwards, key, was, is)))
	case isErr == nil:
		c.Stored.Add(1)
	}
}

// Look errs after a bad write, and if a worker or a record calls a key fresh that has been stale for longer than Bound and Lateness.
// settled says that a worker is Fresh and has nothing left to do, and that no key is stale.
func (c *Checker) Look(sight Sight) (settled bool, err error) {
	if bad := c.badWrite.Load(); bad != nil {
		return false, *bad
	}
	statuses := make([]status, len(sight.Statuses))
	for i, text := range sight.Statuses {
		if err := json.Unmarshal(text, &statuses[i]); err != nil {
			return false, err
		}
		settled = settled || statuses[i].idleAt(sight.Head)
	}
	before := c.staleSince
	c.staleSince = map[entry]time.Time{}
	var failures []error
	for key, truth := range sight.Truth {
		if value, cached := sight.Cached[key]; cached && value != truth {
			since := cmp.Or(before[entry{key, value}], time.Now())
			c.staleSince[entry{key, value}] = since
			if err := c.judge(key, time.Since(since), statuses, sight.MasterOf(key)); err != nil {
				failures = append(failures, fmt.Errorf("%w: %s has held %s for %s, its row %s", err, key, value, time.Since(since), truth))
			}
		}
	}
	return settled && len(c.staleSince) == 0, errors.Join(failures...)
}

func (c *Checker) judge(key string, age time.Duration, statuses []status, master Master) error {
	rule, _, _ := strings.Cut(key, ":")
	byStatus := slices.ContainsFunc(statuses, func(s status) bool { return s.vouchesFor(rule, c.Bound) })
	byRecord := master.vouchesFor(rule, c.Bound)
	if byRecord {
		c.Recorded++
	}
	if byStatus || byRecord {
		c.Longest = max(c.Longest, age)
	}
	switch {
	case age <= c.Bound+c.Lateness:
		return nil
	case byStatus:
		return fmt.Errorf("%w that status calls fresh", ErrStale)
	case byRecord:
		return fmt.Errorf("%w that the record in Redis calls fresh", ErrStale)
	case rule == c.Spared:
		return ErrHeldUp
	}
	return nil
}
