package conn

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

// ConfirmsVisibility says whether AwaitVisible can tell. Where it cannot, it returns at once.
func (s *Server) ConfirmsVisibility() bool { return s.info.GTIDs && !s.selectOnly }

// AwaitVisible returns once a SELECT on the source sees every transaction up to p. The server sends events before it
// commits them, and semi-synchronous replication can hold a commit for any time, so this waits for as long as the
// server keeps answering.
func (s *Server) AwaitVisible(ctx context.Context, p Position) error {
	if !s.ConfirmsVisibility() {
		return nil
	}
	if p.Server != s.info.ID {
		return problem.Passing(v1alpha1.ReasonSourceUnreachable, "cannot wait on server %s for a position of server %s", s.info.ID, p.Server)
	}
	for attempt := 0; ; attempt++ {
		visible, err := useEither(ctx, s.barriers, s.heads, func(ctx context.Context, c *conn) (bool, error) { return s.visible(ctx, c, p) })
		if visible || err != nil {
			return err
		}
		pause(ctx, attempt)
	}
}

func (s *Server) visible(ctx context.Context, c *conn, p Position) (bool, error) {
	if !s.info.MariaDB {
		return awaitGTIDs(ctx, c, p.GTIDs)
	}
	// A stream that was opened by GTID gives no file until it reaches what was then the head, and all before
	// that head is visible.
	if p.File == "" {
		return true, nil
	}
	head, err := s.head(ctx, c)
	return head.Covers(p), err
}

// awaitGTIDs waits a second at most, so that a silent server can be told from a slow commit.
func awaitGTIDs(ctx context.Context, c *conn, gtids string) (bool, error) {
	function := "WAIT_FOR_EXECUTED_GTID_SET"
	if c.identity.mariaDB {
		function = "MASTER_GTID_WAIT"
	}
	found, err := c.query(ctx, "SELECT "+function+"("+textLiteral(gtids)+", 1) AS timed_out")
	return found.text(0, 0) == "0", err
}

// pause spaces polls: not at all at first, as most waits end within a round trip or two, then up to 50 ms.
func pause(ctx context.Context, attempt int) {
	if attempt < 2 {
		return
	}
	wait.Sleep(ctx, min(50*time.Microsecond<<min(attempt, 10), 50*time.Millisecond))
}
