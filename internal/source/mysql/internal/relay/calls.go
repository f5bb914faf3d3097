package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
	"github.com/unstale/unstale/internal/wait"
)

// forMember marks a problem whose text was written for a member. Any other may name another member's database.
type forMember struct{ error }

func (f forMember) Unwrap() error { return f.error }

// Shown gives what a member may know of an error of Answer or Feed.
func Shown(err error) *problem.Problem {
	found := problem.From(err, v1alpha1.ReasonSourceUnreachable)
	if _, fit := errors.AsType[forMember](err); fit {
		return found
	}
	return problem.Passing(v1alpha1.ReasonRelayUnreachable,
		"the relay cannot serve this policy just now (%s); the platform team can see why in the SharedSource's status and the relay's log", found.Reason)
}

func (h *Hub) terms(databases []string) conn.Terms {
	return conn.Terms{Server: h.server.Identity(), Databases: newGrant(databases, h.dialect).databases}
}

// CheckTerms fails with source.ErrMoved unless a member that is granted these databases was told just that.
func (h *Hub) CheckTerms(told conn.Terms, databases []string) error {
	var changed *problem.Problem
	switch now := h.terms(databases); {
	case told.Server != now.Server:
		changed = problem.Passing(v1alpha1.ReasonOtherServer, "the relay reads server %s, and the policy is connected to another; connecting again", now.Server)
	case !slices.Equal(told.Databases, now.Databases):
		changed = problem.Passing(v1alpha1.ReasonNotGranted, "the SharedSource now grants this policy the databases %.500q; connecting again", now.Databases)
	default:
		return nil
	}
	return forMember{errors.Join(changed, source.ErrMoved)}
}

// Answer asks the server afresh, for a member that is granted these databases.
func (h *Hub) Answer(ctx context.Context, databases []string, q conn.Question) (answer conn.Answer, err error) {
	if q.Topic == conn.AskTerms {
		return conn.Answer{Terms: h.terms(databases), Address: h.address}, h.checkGranted(ctx, newGrant(databases, h.dialect), nil)
	}
	if err := h.CheckTerms(q.Terms, databases); err != nil {
		return answer, err
	}
	switch q.Topic {
	case conn.AskHead:
		answer.Position, err = h.server.Head(ctx)
	case conn.AskLoggedEnd:
		answer.Position, err = h.server.LoggedEnd(ctx)
	case conn.AskResume:
		answer.Position, answer.Gap, err = h.resume(ctx, newGrant(databases, h.dialect).tenant(), h.server.Named(q.Saved), q.LosslessFailover)
		return answer, err
	case conn.AskUpstream:
		upstream, err := h.server.Upstream(ctx)
		if answer.Delay = upstream.Delay; upstream.Unknown {
			answer.Problems = append(answer.Problems, upstream.Problem)
		}
		return answer, err
	case conn.AskReplication:
		if answer.Replicates, err = h.server.Replicates(ctx); err == nil {
			answer.Problems, err = h.server.UpstreamWarnings(ctx)
		}
		return answer, err
	default:
		return answer, forMember{problem.Stalled(v1alpha1.ReasonRelayUnreachable, "the relay does not know the question %.64q; upgrade the relay", q.Topic)}
	}
	h.feeds.each(func(f *feed) {
		if err == nil && f.member == q.Member {
			f.await(answer.Position)
		}
	})
	return answer, err
}

func (h *Hub) resume(ctx context.Context, tenant string, saved conn.Position, lossless bool) (from conn.Position, gap string, err error) {
	if _, exact := h.server.ExactPlan(saved); exact {
		if _, anchor, found := h.ring.find(binlog.Place{File: saved.File, Offset: saved.Offset}); found && anchor == saved.Anchor {
			return saved, "", nil
		}
	}
	vetted, ok, err := h.boundaries.vet(ctx, tenant, saved)
	if err != nil {
		return from, "", err
	}
	release, err := h.streams.take(ctx, tenant)
	if err != nil {
		return from, "", err
	}
	defer release()
	if !ok {
		return h.server.ResumeUnread(ctx, saved)
	}
	return h.server.ResumeFor(ctx, vetted, lossless)
}

// checkGranted refuses databases whose changes or foreign keys the relay would miss. keys may be nil.
func (h *Hub) checkGranted(ctx context.Context, g grant, keys *outsideKeys) error {
	needed := slices.Clone(g.databases)
	if keys != nil && !h.server.Info().LogsCascades {
		for name := range keys.reach {
			needed = append(needed, name.Database)
		}
	}
	slices.Sort(needed)
	needed = slices.Compact(needed)
	err := h.server.CheckLogged(ctx, needed)
	for i := 0; err == nil && i < len(needed); i++ {
		err = h.server.CheckSeesAll(ctx, needed[i])
	}
	if err != nil {
		return fmt.Errorf("serve the databases %q: %w", g.databases, err)
	}
	return nil
}

// loadKeys takes one connection for each tenant, since a locked table can hold that for seconds.
func (h *Hub) loadKeys(ctx context.Context, g grant, redefined []row.TableName) (*outsideKeys, error) {
	stored, _ := h.loading.LoadOrStore(g.tenant(), wait.NewMutex())
	loading := stored.(wait.Mutex)
	if err := wait.Send(ctx, loading, struct{}{}); err != nil {
		return nil, err
	}
	defer loading.Unlock()
	return loadOutsideKeys(ctx, h.server, g, redefined)
}

// Feed writes a member's stream until ctx ends or write fails. It checks no terms. A chunk is valid only during write.
func (h *Hub) Feed(ctx context.Context, databases []string, s conn.Subscription, write func(chunk []byte) error) error {
	f := &feed{member: s.Member, from: s.From, chunks: make(chan []byte, 2), woken: wait.NewSignal()}
	f.hub, f.server, f.grant = h, h.server, newGrant(databases, h.dialect)
	f.sent, f.sentUpTo, f.concerned = s.Received.Events, binlog.Place{File: s.Received.File, Offset: s.Received.Offset}, s.Received.Events > 0
	defer h.feeds.add(f)()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	var failure error
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		defer close(f.chunks)
		failure = f.run(ctx)
	})
	silence := time.NewTimer(0)
	defer silence.Stop()
	for ; ; silence.Reset(wire.HeartbeatEvery) {
		var chunk []byte
		select {
		case <-silence.C:
			chunk = wire.Heartbeat()
		case chunk = <-f.chunks:
		}
		if chunk == nil {
			var last wire.Encoder
			last.End(Shown(failure))
			_ = write(last.Chunk()) // Without it, the member still sees the stream end.
			return failure
		}
		if err := write(chunk); err != nil {
			return nil // The member has gone.
		}
		wire.Recycle(chunk)
	}
}
