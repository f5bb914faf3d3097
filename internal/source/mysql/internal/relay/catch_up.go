package relay

import (
	"context"
	"errors"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
)

// stallLimit is how long a stream stays open for a member that takes nothing, while no other waits for it.
const stallLimit = 5 * time.Second

var errLeave = errors.New("the member leaves its catch-up stream")

// catchUp returns nil once the member can read the ring, or its turn is over.
func (f *feed) catchUp(ctx context.Context) error {
	from, err := f.position(ctx)
	if err != nil {
		return err
	}
	release, err := f.hub.streams.take(ctx, f.grant.tenant())
	if err != nil {
		return err
	}
	defer release()
	if _, current := f.inRing(); current {
		return nil
	}
	err = binlog.Read(ctx, f.server, from, &recorder{sink: &catchUpStream{feed: f, ctx: ctx, opened: time.Now(), sentBefore: f.sent}, dialect: f.hub.dialect})
	if errors.Is(err, errLeave) || errors.Is(err, errSlow) {
		return nil
	}
	return err
}

// position is one that the server may be asked to read from.
func (f *feed) position(ctx context.Context) (conn.Position, error) {
	if f.cursor != nil {
		return f.cursor.Done(), nil
	}
	vetted, ok, err := f.hub.boundaries.vet(ctx, f.grant.tenant(), f.from)
	if err == nil && !ok {
		err = forMember{problem.Passing(v1alpha1.ReasonSourceUnreachable, "%s", conn.Rewound(f.from))}
	}
	f.from = vetted
	return vetted, err
}

// catchUpStream is the sink of a binlog stream that serves one member.
type catchUpStream struct {
	*feed

	ctx        context.Context
	sentBefore int
	// gaining is when the stream first brought the member further. A turn counts from then, and lasts at least as long as the
	// way there, or a long transaction would be read again and again.
	opened, gaining time.Time
	// midEvent says that a rows event has been sent only in part.
	midEvent bool
	records  int
}

func (s *catchUpStream) begin(c *binlog.Cursor) { s.replan(c.Plan()) }

func (s *catchUpStream) wants(m *rowimage.TableMap) bool { return s.route(m) != route{} }

func (s *catchUpStream) take(r *record) error {
	if s.gaining.IsZero() && (s.sent > s.sentBefore || r.isCommit() && s.gains(r.step)) {
		s.gaining = time.Now()
	}
	s.midEvent = r.table != nil && !r.last
	err := s.pass(s.ctx, r, s.isStalled)
	// A compressed transaction can bring any number of records between two reads.
	if s.records++; err == nil && (s.records%1024 == 0 || len(r.rows.Body) > wire.MaxPart/2) && s.isTurnOver() {
		return errLeave
	}
	return err
}

// gains tells a step that a new stream would not take again. One that is opened by GTID passes files before the member's position.
func (s *catchUpStream) gains(step binlog.Step) bool {
	at, exact := s.cursor.Exact()
	return step.Count > 0 || exact && before(at, step.To)
}

func (s *catchUpStream) idle() error {
	if err := s.flush(s.ctx, s.isStalled); err != nil {
		return err
	}
	if _, current := s.inRing(); current && !s.midEvent || s.isTurnOver() {
		return errLeave
	}
	return nil
}

func (s *catchUpStream) isTurnOver() bool {
	return !s.midEvent && !s.gaining.IsZero() && s.hub.streams.isWanted() && time.Since(s.gaining) > max(turn, s.gaining.Sub(s.opened))
}

func (s *catchUpStream) isStalled(waited time.Duration) bool {
	return waited > stallLimit || waited > turn && s.hub.streams.isWanted() || s.isTurnOver()
}
