// Package checker judges a simulation. It shares no code with the product: it sees rows, keys, the writes that reach Redis,
// and the JSON that a worker would serve as /status.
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

const (
	// TruthBound is how long a key may stay stale while status says that all is well. Status rests on samples up to 3 s old,
	// an admitted lag of up to calmLag counts as well, and a late reader's fill waits for the second delete.
	TruthBound = 6 * time.Second
	calmLag    = time.Second
)

// The ways in which the product can fail.
var (
	ErrStale     = errors.New("stale keys")
	ErrForeign   = errors.New("a key was written that is not ours")
	ErrBackwards = errors.New("a value was replaced by an older one")
)

// Sight is the world at one instant.
type Sight struct {
	// Truth holds what each of the rules' keys must hold if it is cached.
	Truth map[string]string
	// Cached holds the strings in Redis.
	Cached map[string]string
	// Statuses holds the JSON of each worker that answers.
	Statuses [][]byte
	// Head is the source's position, spelt as a checkpoint is in status.
	Head string
}

type status struct {
	Conditions    []struct{ Type, Status, Reason string }
	Lag           string
	Checkpoint    string
	FailedDeletes *struct{ Retrying, DeadLettered int }
	Sweeps        []struct{ State string }
}

// calm reports whether a person who read the status would take the cache to be true.
func (s status) calm() bool {
	fine := 0
	for _, c := range s.Conditions {
		// A value that could not be stored is no excuse for a stale one.
		excused := c.Status == "True" && c.Reason != "RefreshFailed" && c.Reason != "WarmUpFailing"
		if c.Type == "Ready" && c.Status == "True" || c.Type == "Degraded" && !excused {
			fine++
		}
	}
	for _, sweep := range s.Sweeps {
		if sweep.State != "Finished" {
			return false
		}
	}
	lag, err := time.ParseDuration(s.Lag)
	return fine == 2 && err == nil && lag <= calmLag && s.FailedDeletes != nil && s.FailedDeletes.Retrying+s.FailedDeletes.DeadLettered == 0
}

type entry struct{ key, value string }

// Checker remembers what earlier looks found. Only Wrote may be called concurrently.
type Checker struct {
	// Ours says whether a rule can give the key.
	Ours func(key string) bool
	// Longest is the longest that one key was stale while status was calm.
	Longest time.Duration
	// Stored counts the values that the workers wrote.
	Stored atomic.Int64

	// staleSince holds since when each stale entry has been there, with no break in a calm status.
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

// Look errs after a bad write, and once status has been calm about a stale key for longer than TruthBound.
// settled says that status is calm, that the checkpoint is at the head, and that no key is stale.
func (c *Checker) Look(sight Sight) (settled bool, err error) {
	if bad := c.badWrite.Load(); bad != nil {
		return false, *bad
	}
	calm, before := false, c.staleSince
	c.staleSince = map[entry]time.Time{}
	for _, text := range sight.Statuses {
		var s status
		if err := json.Unmarshal(text, &s); err != nil {
			return false, err
		}
		calm, settled = calm || s.calm(), settled || s.calm() && s.Checkpoint == sight.Head
	}
	if !calm {
		return false, nil
	}
	var tooLong []string
	for key, truth := range sight.Truth {
		if value, cached := sight.Cached[key]; cached && value != truth {
			since := cmp.Or(before[entry{key, value}], time.Now())
			c.staleSince[entry{key, value}], c.Longest = since, max(c.Longest, time.Since(since))
			if time.Since(since) > TruthBound {
				tooLong = append(tooLong, fmt.Sprintf("%s holds %s, its row %s", key, value, truth))
			}
		}
	}
	if slices.Sort(tooLong); len(tooLong) > 0 {
		return false, fmt.Errorf("%d %w, while status has said for %s that all is well: %q", len(tooLong), ErrStale, TruthBound, tooLong)
	}
	return settled && len(c.staleSince) == 0, nil
}
