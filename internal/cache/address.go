package cache

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const addressInterval = time.Second

var errMoved = problem.Passing(v1alpha1.ReasonStarting, "the target's address has come to lead to another Redis; connecting again")

// UntilMoved runs work, and ends its context when the policy's address leads to another Redis than the Target's. The caller then
// connects again, so that all its connections move together, and the new server's checkpoint says what that server lacks.
func (t *Target) UntilMoved(ctx context.Context, work func(context.Context) error) error {
	working, end := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end(nil)
	watcher.Go(func() {
		for {
			select {
			case <-time.After(wait.UntilTick(addressInterval)):
				if last := t.addressChecked.Load(); (last == nil || time.Since(*last) >= addressInterval) && t.address.Moved(working) {
					end(errMoved)
				}
			case <-t.moved:
				end(errMoved)
			case <-working.Done():
				return
			}
		}
	})
	err := work(working)
	if working.Err() != nil {
		return context.Cause(working)
	}
	return err
}

// Stayed checks the address now, in place of UntilMoved's next check. It is false after a move, which also ends UntilMoved.
func (t *Target) Stayed(ctx context.Context) bool {
	t.addressChecked.Store(new(time.Now()))
	if t.address.Moved(ctx) {
		t.moved.Raise()
		return false
	}
	return ctx.Err() == nil
}

// Misdirected dials afresh, and reports whether what was sent so far may have gone to a server that the address has left.
func (t *Target) Misdirected(ctx context.Context) bool {
	return t.address.Moved(ctx) || ctx.Err() != nil || !t.unaccountedSince().IsZero()
}

// workingClient is that of a master without an outage, or nil.
func (t *Target) workingClient(context.Context) *redis.Client {
	for _, s := range t.Shards() {
		if s.reachable() == nil {
			return s.client
		}
	}
	return nil
}

// unaccountedSince is zero unless there is a server behind the address that may lack deletes without our knowing: it is one of
// several in turn, one that refuses us, or a shard that does not answer.
func (t *Target) unaccountedSince() (since time.Time) {
	if doubt := t.address.Doubt(); doubt != nil && doubt.Elsewhere {
		since = doubt.Since
	}
	if outage := t.hidden.outage.Load(); outage != nil {
		since = Earliest(since, outage.since)
	}
	return since
}

// Unaccounted is the AddressProblem if a server behind the address may lack deletes without our knowing, and else nil.
func (t *Target) Unaccounted() *problem.Problem {
	if t.unaccountedSince().IsZero() {
		return nil
	}
	return t.AddressProblem()
}

// AddressProblem says that the address may lead applications to a server that lacks our deletes, or is nil.
func (t *Target) AddressProblem() *problem.Problem {
	if outage := t.hidden.outage.Load(); outage != nil {
		return outage.trouble
	}
	doubt, address := t.address.Doubt(), strings.Join(t.connector.Addresses, ",")
	switch {
	case doubt == nil:
		return nil
	case doubt.Err == nil:
		return problem.Stalled(v1alpha1.ReasonTargetMisconfigured, "the address %s alternates between Redis servers, and keys are stale on "+
			"each that a delete did not reach; make it lead to one, as by narrowing the Service's selector", address)
	}
	cause := t.connector.Explain(address, doubt.Err)
	if doubt.Elsewhere {
		return problem.Passing(cause.Reason, "the address has come to lead to another Redis, which refuses unstale: %w", cause)
	}
	return problem.Passing(cause.Reason, "open connections work, but new ones fail, so a move of the address would go unnoticed: %w", cause)
}
