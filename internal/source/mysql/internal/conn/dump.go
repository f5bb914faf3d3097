package conn

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
)

const (
	// FirstOffset is where a binlog file's first event starts.
	FirstOffset = 4

	heartbeatEvery = 500 * time.Millisecond
	// gtidSearchTimeout is for MariaDB, which is silent while it searches a binlog file for a GTID.
	gtidSearchTimeout = time.Minute

	// dumpToEnd makes the server end the stream where it would wait for more.
	dumpToEnd = 1
)

// Plan says how a stream relates to the position that it was opened at.
type Plan struct {
	// GTIDs are the transactions before that position.
	GTIDs *gtid.Set
	// OffsetsFrom is set for a stream that is opened by GTID. The server then skips the transactions in GTIDs
	// wherever they are in its binlog, so offsets mean nothing before OffsetsFrom. Any other stream starts in
	// the position's file, at or before its offset.
	OffsetsFrom Position
	// GTIDsFrom, unless zero, says that GTIDs also holds transactions that the stream has yet to read, up to this position.
	GTIDsFrom Position
}

// Stream asks for the binlog from a position on. It calls idle before each read that may block, and fails with idle's
// error. The caller must close it.
func (s *Server) Stream(ctx context.Context, from Position, idle func() error) (*Stream, Plan, error) {
	if from.Server != s.info.ID {
		return nil, Plan{}, problem.Passing(v1alpha1.ReasonSourceUnreachable, "cannot read server %s from a position of server %s", s.info.ID, from.Server)
	}
	c, err := s.dial(ctx)
	if err != nil {
		return nil, Plan{}, err
	}
	plan, err := s.plan(ctx, c, from)
	if err == nil {
		err = s.requestDump(ctx, c, from, 0)
	}
	if err != nil {
		c.close()
		return nil, Plan{}, err
	}
	return s.newStream(ctx, c, from, idle), plan, nil
}

// ByGTID says whether the stream must be opened by GTID. Offsets are preferred, since the server need not search for them.
func (s *Server) ByGTID(from Position) bool {
	return s.info.GTIDs && from.GTIDs != "" && (from.File == "" || from.Sampled)
}

// ExactPlan is the plan for a position that tells both its offset and its GTIDs, so that no query is needed.
func (s *Server) ExactPlan(from Position) (plan Plan, exact bool) {
	if from.Server != s.info.ID || from.File == "" || s.ByGTID(from) || s.info.MariaDB && from.GTIDs == "" {
		return Plan{}, false
	}
	set, err := gtid.Parse(from.GTIDs)
	return Plan{GTIDs: set}, err == nil
}

func (s *Server) plan(ctx context.Context, c *conn, from Position) (plan Plan, err error) {
	switch {
	case s.ByGTID(from):
		plan.OffsetsFrom, err = s.head(ctx, c)
	case s.info.MariaDB && from.GTIDs == "":
		// BINLOG_GTID_POS would read the whole file, and gives up at an event over max_allowed_packet.
		if from.GTIDs, err = s.loggedGTIDs(ctx); err == nil {
			plan.GTIDsFrom, _, err = s.loggedEnd(ctx, c)
		}
	}
	if err != nil {
		return Plan{}, err
	}
	if plan.GTIDs, err = gtid.Parse(from.GTIDs); err != nil {
		return Plan{}, problem.From(err, v1alpha1.ReasonStateUnreadable)
	}
	return plan, nil
}

func (s *Server) requestDump(ctx context.Context, c *conn, from Position, flags uint16) error {
	// 'NONE' says that we know of checksums, and leaves only the server's opening event without one. The write timeout
	// is how long we may stop reading while Redis is away.
	setup := fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = %[1]d,"+
		" @source_heartbeat_period = %[1]d, @mariadb_slave_capability = 4, net_write_timeout = 600", heartbeatEvery.Nanoseconds())
	// The server drops an older stream with the same ID. People number their own replicas from the low end.
	replicaID := 1<<31 | rand.Uint32()
	le := binary.LittleEndian
	packet := make([]byte, 4, 64) // The client library fills in the header.
	switch {
	case s.ByGTID(from) && !s.info.MariaDB:
		set, err := gtid.Parse(from.GTIDs)
		if err != nil {
			return problem.From(err, v1alpha1.ReasonStateUnreadable)
		}
		encoded := set.Encode()
		packet = le.AppendUint16(append(packet, mysql.COM_BINLOG_DUMP_GTID), flags)
		packet = le.AppendUint32(packet, replicaID)
		packet = le.AppendUint32(packet, 0) // The length of a file name.
		packet = le.AppendUint64(packet, FirstOffset)
		packet = append(le.AppendUint32(packet, uint32(len(encoded))), encoded...)
	case s.ByGTID(from):
		setup += ", @slave_connect_state = " + textLiteral(from.GTIDs)
		from = Position{Offset: FirstOffset}
		fallthrough
	default:
		// The request has 32 bits for the offset. Past them, the reader skips from the start of the file.
		if from.Offset > math.MaxUint32 {
			from.Offset = FirstOffset
		}
		packet = le.AppendUint32(append(packet, mysql.COM_BINLOG_DUMP), uint32(from.Offset))
		packet = le.AppendUint16(packet, flags)
		packet = append(le.AppendUint32(packet, replicaID), from.File...)
	}
	if _, err := c.query(ctx, setup); err != nil {
		return err
	}
	c.client.ResetSequence()
	if err := c.within(ctx, silenceTimeout, func() error { return c.client.WritePacket(packet) }); err != nil {
		return explain(err, c.address)
	}
	return nil
}

// Probe passes the start of each event from a position on to more, until that returns false or the binlog ends.
func (s *Server) Probe(ctx context.Context, from Position, more func(event []byte) bool) error {
	c, err := s.dial(ctx)
	if err != nil {
		return err
	}
	if err := s.requestDump(ctx, c, from, dumpToEnd); err != nil {
		c.close()
		return err
	}
	stream := s.newStream(ctx, c, from, func() error { return nil })
	defer stream.Close()
	for {
		event, _, err := stream.Next()
		if errors.Is(err, errEnded) {
			return nil
		}
		if err != nil || !more(event) {
			return err
		}
	}
}

var errEnded = fmt.Errorf("the server ended the stream: %w", io.EOF)
