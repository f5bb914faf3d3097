// Package audit judges every key of a cache once. It needs no running syncer.
package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/judge"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// maxSuspects bounds the keys that wait for their second look. At the bound, the scan waits too.
	maxSuspects      = 20_000
	progressInterval = time.Second
)

// Options are a person's choices.
type Options struct {
	// Match is a glob that narrows the scan, or is empty.
	Match string `json:"match,omitempty"`
	// Settle is how long a key must differ, with the same content, to count as stale and not as a change in flight.
	Settle time.Duration `json:"settle"`
	// Delete removes the stale keys.
	Delete bool `json:"delete,omitempty"`
}

// Progress is told about once a second.
type Progress struct {
	// Scanned counts the keys that were seen, and Keys all that Redis had at the start.
	Scanned int64 `json:"scanned"`
	Keys    int64 `json:"keys"`
	Stale   int64 `json:"stale"`
}

// suspect is a key that has differed once.
type suspect struct {
	key     string
	content [sha256.Size]byte
}

type run struct {
	judge   *judge.Judge
	options Options
	tally   *tally
	// batches holds the keys that wait for others of their template, since one query and one sample serve many.
	batches     map[*rules.Key][]string
	suspects    []suspect
	suspectedAt time.Time

	progress Progress
	tell     func(Progress) error
	toldAt   time.Time
}

// Run scans Redis and judges each key that a rule covers.
func Run(ctx context.Context, j *judge.Judge, options Options, tell func(Progress) error) (*Report, error) {
	r := &run{
		judge: j, options: options, tally: newTally(j.Rules), batches: map[*rules.Key][]string{},
		progress: Progress{Keys: j.Redis.Size(ctx)}, tell: tell, toldAt: time.Now(),
	}
	err := j.Redis.Scan(ctx, options.Match, func(keys []string) error {
		for _, key := range keys {
			if err := r.take(ctx, key); err != nil {
				return err
			}
		}
		return r.report()
	})
	for _, batch := range r.batches {
		if err == nil {
			err = r.look(ctx, batch)
		}
	}
	if err == nil {
		err = r.confirm(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.tally.report(), nil
}

func (r *run) report() error {
	if time.Since(r.toldAt) < progressInterval {
		return nil
	}
	r.toldAt = time.Now()
	return r.tell(r.progress)
}

func (r *run) take(ctx context.Context, stored string) error {
	r.progress.Scanned++
	key := keyspace.Original(stored)
	if strings.HasPrefix(key, keyspace.Prefix) {
		return nil
	}
	if r.judge.Rules.Protected(key) {
		r.tally.protected++
		return nil
	}
	producers := r.judge.Patterns.Producers(key)
	if len(producers) == 0 {
		r.tally.uncover(key)
		return nil
	}
	template := producers[0].Key
	// A few keys that were picked out do not show what the template's values are made of.
	if r.options.Match != "" {
		if err := r.judge.Study(ctx, key); err != nil {
			return err
		}
	}
	r.batches[template] = append(r.batches[template], stored)
	batch := r.batches[template]
	if len(batch) < judge.BatchSize {
		return nil
	}
	delete(r.batches, template)
	return r.look(ctx, batch)
}

func (r *run) look(ctx context.Context, keys []string) error {
	judgements, err := r.judge.Keys(ctx, keys, false)
	if err != nil {
		return err
	}
	for _, found := range judgements {
		if found.Verdict == judge.Stale {
			r.suspects, r.suspectedAt = append(r.suspects, suspect{found.Key, digest(found)}), time.Now()
		} else {
			r.tally.count(found)
		}
	}
	if len(r.suspects) >= maxSuspects {
		return r.confirm(ctx)
	}
	return r.report()
}

func digest(found judge.Judgement) [sha256.Size]byte {
	fields := make([]string, len(found.Entry.Fields))
	for i, field := range found.Entry.Fields {
		fields[i] = fmt.Sprintf("%q%q", field.Name, field.Text)
	}
	slices.Sort(fields)
	return sha256.Sum256(fmt.Appendf(nil, "%q%s", fields, found.Entry.Text))
}

// confirm looks at the suspects again. One that the application or a syncer has meanwhile deleted or replaced was not stale for long.
func (r *run) confirm(ctx context.Context) error {
	suspects := r.suspects
	r.suspects = nil
	if !wait.Sleep(ctx, time.Until(r.suspectedAt.Add(r.options.Settle))) {
		return ctx.Err()
	}
	slices.SortFunc(suspects, func(a, b suspect) int { return strings.Compare(a.key, b.key) })
	for batch := range slices.Chunk(slices.Compact(suspects), judge.BatchSize) {
		keys := make([]string, len(batch))
		for i, s := range batch {
			keys[i] = s.key
		}
		judgements, err := r.judge.Keys(ctx, keys, false)
		if err != nil {
			return err
		}
		var stale []judge.Judgement
		for i, found := range judgements {
			if found.Verdict == judge.Stale && digest(found) != batch[i].content {
				found.Opinion = judge.Opinion{Verdict: judge.Unjudged, Why: "the value keeps changing"}
			}
			if r.tally.count(found); found.Verdict == judge.Stale {
				stale = append(stale, found)
			}
		}
		if r.progress.Stale += int64(len(stale)); r.options.Delete {
			err = r.delete(ctx, stale)
		}
		if err != nil {
			return err
		}
		if err := r.report(); err != nil {
			return err
		}
	}
	return nil
}

// delete takes each key's lease too, as a syncer does. Its copies are judged by themselves.
func (r *run) delete(ctx context.Context, stale []judge.Judgement) error {
	pipe := r.judge.Redis.Client.Pipeline()
	for _, found := range stale {
		if found.Rule.Leases {
			pipe.Unlink(ctx, keyspace.Lease(found.Key))
		}
		pipe.Unlink(ctx, found.Key)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("deleting stale keys: %w", r.judge.Redis.Explain(err))
	}
	for _, found := range stale {
		r.tally.rules[found.Rule.Index].Deleted++
	}
	return nil
}
