package stream

import (
	"context"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql"
)

// A database that has not shown a change within barrierPatience is not asked for barrierRest. It may be another server than the
// publisher's, and the broker's messages must not wait for it for ever.
const barrierPatience, barrierRest = 30 * time.Second, time.Minute

// barrier holds a change back until the database shows it, since a publisher can read one before it is committed. It is safe for
// concurrent use.
type barrier struct {
	mu sync.Mutex
	// shown has, by partition, the GTID that the database last confirmed.
	shown     map[string]string
	failure   *problem.Problem
	restUntil time.Time
}

func (b *barrier) await(ctx context.Context, database *mysql.Database, gtids map[string]string) error {
	var wanted []string
	b.mu.Lock()
	for partition, gtid := range gtids {
		if b.shown[partition] != gtid && time.Now().After(b.restUntil) {
			wanted = append(wanted, gtid)
		}
	}
	b.mu.Unlock()
	if len(wanted) == 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, barrierPatience)
	defer cancel()
	err := database.AwaitCommitted(waiting, wanted)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown = gtids; err != nil && ctx.Err() == nil {
		b.restUntil = time.Now().Add(barrierRest)
		b.failure = problem.Passing(v1alpha1.ReasonSourceUnreachable, "source.mysql did not confirm a published change (%w), so only the second delete "+
			"guards against early ones; check that it runs, and is the server that the publisher reads", err)
	}
	return ctx.Err()
}

func (b *barrier) problem() *problem.Problem {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().After(b.restUntil) {
		return nil
	}
	return b.failure
}
