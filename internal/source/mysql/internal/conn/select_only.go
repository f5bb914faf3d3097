package conn

import (
	"context"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
)

// ConnectSelectOnly is Connect for a server whose changes come another way. Its Head has only GTIDs, and it gives no stream.
func ConnectSelectOnly(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store) (*Server, error) {
	return (&Server{selectOnly: true}).connect(ctx, spec, store)
}

// SelectOnly says that the server is of ConnectSelectOnly.
func (s *Server) SelectOnly() bool { return s.selectOnly }

func (s *Server) checkSelectOnly(ctx context.Context) error {
	if len(s.endpoint.spec.ReadReplicas) > 0 && !s.info.GTIDs {
		return problem.Stalled(v1alpha1.ReasonSourceMisconfigured, "with source.stream, readReplicas can be waited for only by GTIDs, and the source has "+
			"none; set gtid_mode=ON, or remove readReplicas and raise strategy.secondDeleteDelay past their delay")
	}
	return s.checkReadable(ctx, s.endpoint.spec.Database)
}

func (s *Server) committed(ctx context.Context, c *conn) (Position, error) {
	variable := "@@global.gtid_executed"
	if s.info.MariaDB {
		variable = "@@gtid_binlog_pos"
	}
	found, err := c.query(ctx, "SELECT "+variable)
	return Position{Server: s.info.ID, GTIDs: strings.ReplaceAll(found.text(0, 0), "\n", ""), Sampled: true}, err
}

// Moved is the error with which Head fails for good, or nil. Like Head it keeps the address being checked, but it waits for nothing.
func (s *Server) Moved() error {
	s.headAsked.Store(true)
	return s.checkNotMoved()
}

// AwaitCommitted returns once a SELECT sees the transactions of a publisher's GTIDs. Only MySQL can tell that on a primary, and it
// passes over what is no GTID.
func (s *Server) AwaitCommitted(ctx context.Context, sets []string) error {
	var valid []string
	for _, set := range sets {
		if _, err := gtid.Parse(set); err == nil && strings.Contains(set, ":") {
			valid = append(valid, set)
		}
	}
	for visible := s.info.MariaDB || !s.info.GTIDs || len(valid) == 0; !visible; {
		var err error
		visible, err = use(ctx, s.barriers, func(ctx context.Context, c *conn) (bool, error) { return awaitGTIDs(ctx, c, strings.Join(valid, ",")) })
		if err != nil {
			return err
		}
	}
	return nil
}
