package conn

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
	"github.com/unstale/unstale/internal/wait"
)

const (
	formatEvent          = 15
	startEncryptionEvent = 164

	// trialBytes is how far Resume reads ahead. A binlog that is cut off just past the position must give a gap, not a
	// stream that fails for ever.
	trialBytes = 1 << 20

	// headLife is how long a head that another caller read spares CheckHistory its own query.
	headLife = 1500 * time.Millisecond
)

// Resume says where to read so as to go on from saved. If changes may have been missed since, gap tells people why,
// and from is zero.
func (s *Server) Resume(ctx context.Context, saved Position) (from Position, gap string, err error) {
	if s.member != nil {
		// A quick question finds the relay that answers, since a slow one cannot tell that from a frozen one.
		if _, err := s.Head(ctx); err != nil {
			return Position{}, "", err
		}
		answer, err := s.member.ask(ctx, Question{Topic: AskResume, Saved: saved, LosslessFailover: s.endpoint.spec.LosslessFailover})
		return answer.Position, answer.Gap, err
	}
	return s.ResumeFor(ctx, saved, false)
}

// ResumeFor is Resume for a member, which may itself declare failovers lossless.
func (s *Server) ResumeFor(ctx context.Context, saved Position, lossless bool) (from Position, gap string, err error) {
	if saved = s.Named(saved); saved.Server == s.info.ID && saved.File != "" {
		return s.resumeByOffset(ctx, saved)
	}
	from, gap, err = s.resumeByGTID(ctx, saved)
	if gap == "" && err == nil && saved.Server != s.info.ID && !lossless && !s.endpoint.spec.LosslessFailover {
		return Position{}, fmt.Sprintf("the source failed over to server %s, and readers may have cached transactions that it never got", s.info.ID), nil
	}
	return from, gap, err
}

// Named gives a position with the name that its server has today.
func (s *Server) Named(saved Position) Position {
	if saved.Server == s.identity.id {
		saved.Server = s.info.ID // The first release stored no host for a Galera node.
	}
	return saved
}

// CheckHistory fails if the binlog no longer has what a stream has read up to done. A stream must ask now and then while
// it is idle, because after a reset the server goes on sending heartbeats for the deleted file, and nothing else.
// A question that cannot be answered now is no reason to give up a stream that works.
func (s *Server) CheckHistory(ctx context.Context, done Position) error {
	isEnd := func(head Position) bool {
		return done.File == "" || head.File == done.File && head.Offset == done.Offset
	}
	if last := s.lastHead.Load(); last != nil && time.Since(last.at) < headLife && isEnd(last.Position) {
		return s.checkNotMoved()
	}
	// The stream is not read meanwhile, so a dial that is likely to hang must not take its full time.
	if s.ConnectionProblem() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	if head, err := s.Head(ctx); err == nil && !isEnd(head) {
		if _, gap, err := s.Resume(ctx, done); err == nil && gap != "" {
			return problem.Passing(v1alpha1.ReasonSourceUnreachable, "%s", gap)
		}
	}
	return s.checkNotMoved()
}

// Rewound is the gap for a position that the binlog does not have.
func Rewound(saved Position) string {
	return fmt.Sprintf("the source no longer has the history up to %s: it was restored to an earlier state or replaced, or its binlogs were reset", saved)
}

func purged(saved Position) string {
	return fmt.Sprintf("the binlog after %s was purged, is damaged, or was written under another gtid_mode", saved)
}

// binlogs asks one at a time, so that a relay's resuming members leave a connection for the heads of the others.
func (s *Server) binlogs(ctx context.Context) (result, error) {
	if err := wait.Send(ctx, s.listing, struct{}{}); err != nil {
		return result{}, err
	}
	defer s.listing.Unlock()
	return useEither(ctx, s.heads, s.barriers, func(ctx context.Context, c *conn) (result, error) {
		return c.queryWithin(ctx, longestQuery, "SHOW BINARY LOGS") // It opens every file.
	})
}

// ResumeUnread is Resume for a position of this server at whose offset nothing can be read.
func (s *Server) ResumeUnread(ctx context.Context, saved Position) (from Position, gap string, err error) {
	switch files, err := s.binlogs(ctx); {
	case err != nil:
		return Position{}, "", err
	case compareFiles(saved.File, files.text(0, 0)) >= 0:
		return Position{}, Rewound(saved), nil
	case s.info.GTIDs && saved.GTIDs != "": // GTIDs can prove that the purged files held nothing new.
		return s.resumeByGTID(ctx, saved)
	}
	return Position{}, purged(saved), nil
}

func (s *Server) resumeByOffset(ctx context.Context, saved Position) (from Position, gap string, err error) {
	files, err := s.binlogs(ctx)
	if err != nil {
		return Position{}, "", err
	}
	if compareFiles(saved.File, files.text(0, 0)) < 0 {
		return s.ResumeUnread(ctx, saved)
	}
	var size uint64
	for i := range files.rows {
		if files.text(i, 0) == saved.File {
			size, _ = strconv.ParseUint(files.text(i, 1), 10, 64) // An unreadable size counts as too short.
		}
	}
	if size < saved.Offset {
		return Position{}, Rewound(saved), nil
	}
	if same, err := s.hasAnchor(ctx, saved); !same {
		return Position{}, Rewound(saved), err
	}
	if s.ByGTID(saved) {
		if has, err := s.hasGTIDs(ctx, saved.GTIDs); !has {
			return Position{}, Rewound(saved), err
		}
	}
	if readable, err := s.readable(ctx, saved); !readable {
		return Position{}, purged(saved), err
	}
	if !s.info.GTIDs {
		saved.GTIDs = ""
	}
	return saved, "", nil
}

func (s *Server) resumeByGTID(ctx context.Context, saved Position) (from Position, gap string, err error) {
	if !s.info.GTIDs || saved.GTIDs == "" {
		return Position{}, fmt.Sprintf("the source was swapped for another server (%s, before %s), and no GTIDs tell where to go on", s.info.ID, saved.Server), nil
	}
	moved := saved.Server != s.info.ID
	has, err := s.hasGTIDs(ctx, saved.GTIDs)
	switch {
	case err != nil:
		return Position{}, "", err
	case !has && moved:
		return Position{}, fmt.Sprintf("the source failed over or was swapped to server %s, which lacks transactions that were handled", s.info.ID), nil
	case !has:
		return Position{}, Rewound(saved), nil
	}
	from = Position{Server: s.info.ID, GTIDs: saved.GTIDs, Time: saved.Time}
	if readable, err := s.readable(ctx, from); !readable {
		return Position{}, purged(saved), err
	}
	return from, "", nil
}

func (s *Server) hasGTIDs(ctx context.Context, gtids string) (bool, error) {
	query := "SELECT @@GLOBAL.gtid_executed"
	if s.info.MariaDB {
		query = "SELECT @@gtid_binlog_state"
	}
	found, err := s.ask(ctx, query)
	if err != nil {
		return false, err
	}
	executed, err := gtid.Parse(found.text(0, 0))
	if err != nil {
		return false, problem.From(err, v1alpha1.ReasonSourceUnreachable)
	}
	handled, err := gtid.Parse(gtids)
	return err == nil && executed.Descends(handled), nil
}

// AnchorAt makes the anchor for an event that starts at offset.
func AnchorAt(offset uint32, event []byte) Anchor {
	// The time, and the last bytes: the checksum, where there is one.
	sum := binary.LittleEndian.Uint32(event)
	// The server edits a format event as it sends it.
	if event[4] != formatEvent {
		sum ^= binary.LittleEndian.Uint32(event[len(event)-4:])
	}
	return Anchor{Offset: offset, Sum: sum}
}

func (s *Server) hasAnchor(ctx context.Context, saved Position) (same bool, err error) {
	anchor := saved.Anchor
	if anchor == (Anchor{}) {
		return true, nil
	}
	// Every stream opens with a rotate event and the file's format event, and for an encrypted file one more.
	opening := 2
	if anchor.Offset == FirstOffset {
		opening = 1
	}
	err = s.Probe(ctx, Position{File: saved.File, Offset: uint64(anchor.Offset)}, func(event []byte) bool {
		same = AnchorAt(anchor.Offset, event) == anchor
		if event[4] != startEncryptionEvent {
			opening--
		}
		return opening >= 0 && !same
	})
	if IsUnreadable(err) {
		return false, nil
	}
	return same && err == nil, err
}

func (s *Server) readable(ctx context.Context, from Position) (bool, error) {
	read := 0
	err := s.Probe(ctx, from, func(event []byte) bool {
		read += len(event)
		return read < trialBytes
	})
	if IsUnreadable(err) {
		return false, nil
	}
	return err == nil, err
}
