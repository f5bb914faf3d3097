package conn

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

// Relay carries a member's calls. Its errors are problems, and wrap source.ErrMoved once the member's terms no longer hold.
type Relay interface {
	// Ask outlasts a change from one relay to its standby.
	Ask(context.Context, Question) (Answer, error)
	Open(context.Context, Subscription) (io.ReadCloser, error)
}

// Membership is a server's tie to the relay that reads its binlog.
type Membership struct {
	relay Relay
	name  string
	terms Terms
}

// ConnectMember is Connect for an account that can only SELECT. Without an address in spec or its Secret, it dials the relay's server.
func ConnectMember(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store, relay Relay) (*Server, error) {
	member := &Membership{relay: relay, name: rand.Text()}
	greeting, err := member.ask(ctx, Question{Topic: AskTerms})
	if err != nil {
		return nil, err
	}
	if member.terms = greeting.Terms; spec.Address == "" && !credentials.HoldsAddress(store, &spec.SecretRef) {
		spec.Address = greeting.Address
	}
	return (&Server{member: member}).connect(ctx, spec, store)
}

func (s *Server) checkMember(ctx context.Context) error {
	if theirs := s.member.terms.Server; theirs != s.Identity() {
		return problem.Passing(v1alpha1.ReasonOtherServer, "source.mysql leads to server %s, and the relay reads server %s, so a key could be "+
			"deleted before the change can be read; unless a failover is under way, give source.mysql the SharedSource's address", s.Identity(), theirs)
	}
	return s.CheckReadable(ctx, []string{s.endpoint.spec.Database})
}

// Identity is Terms.Server.
func (s *Server) Identity() string {
	return fmt.Sprintf("%s on %s (GTIDs: %t)", s.identity.id, s.identity.host, s.identity.gtids)
}

// Membership is nil unless the server is of ConnectMember.
func (s *Server) Membership() *Membership { return s.member }

// Granted says whether the changes of a database reach us.
func (s *Server) Granted(database string) bool {
	if s.info.LowerCaseTableNames != 0 {
		database = strings.ToLower(database)
	}
	return s.member == nil || slices.Contains(s.member.terms.Databases, database)
}

// CheckGranted refuses databases that the relay keeps from us. Their rules would see no change, and so pass for fresh.
func (s *Server) CheckGranted(databases []string) error {
	for _, database := range databases {
		if !s.Granted(database) {
			return problem.Stalled(v1alpha1.ReasonNotGranted, "the SharedSource grants this policy the databases %.500q, and not %q; "+
				"correct the name, or ask the platform team to add it to spec.grants", s.member.terms.Databases, database)
		}
	}
	return nil
}

// Subscribe opens a stream of the package wire.
func (m *Membership) Subscribe(ctx context.Context, from Position, received Received) (io.ReadCloser, error) {
	return m.relay.Open(ctx, Subscription{Member: m.name, Terms: m.terms, From: from, Received: received})
}

func (m *Membership) ask(ctx context.Context, q Question) (Answer, error) {
	q.Member, q.Terms = m.name, m.terms
	return m.relay.Ask(ctx, q)
}

func (m *Membership) upstream(ctx context.Context) (source.Upstream, error) {
	answer, err := m.ask(ctx, Question{Topic: AskUpstream})
	if len(answer.Problems) > 0 {
		return source.Upstream{Unknown: true, Problem: answer.Problems[0]}, err
	}
	return source.Upstream{Delay: answer.Delay}, err
}
