package conn

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

const (
	// upstreamLife is how long one look at the server's replication answers all callers.
	upstreamLife = 750 * time.Millisecond
	// membershipLife is how long it may take to notice that the server has joined a cluster.
	membershipLife = time.Minute
	// notableDelay is the delay that check warns of. It is the default bound on staleness.
	notableDelay = 5 * time.Second
)

// feed is one way in which changes reach the server from another: a replication channel, or a cluster.
type feed struct {
	name string
	// received and applied say how far the server has come with the feed's changes.
	received, applied Position
	// reported is the delay by the server's own account, if it gives one. intended is SOURCE_DELAY.
	reported, intended time.Duration
	// heartbeats counts those that have come. They are due every heartbeatPeriod while nothing else is sent; 0 is never or unknown.
	heartbeats      string
	heartbeatPeriod time.Duration
	// isChannel says that a dead link shows only by its silence.
	isChannel bool
	// isCluster says that received leaves out what the appliers have taken and not yet committed.
	isCluster bool
	// problem says why the feed's delay is unknown.
	problem *problem.Problem
}

// upstream is what earlier looks at the server's replication have shown. Its turn guards all of it.
type upstream struct {
	turn wait.Mutex

	looked time.Time
	feeds  []feed
	answer source.Upstream
	delays map[string]*delayMeter

	membershipRead time.Time
	galera, group  bool
	// lastReplicated is MariaDB's gtid_binlog_pos when it was last seen to replicate.
	lastReplicated string
	account        string
}

// Upstream is how far the server is behind the servers that it replicates: the worst of its feeds.
func (s *Server) Upstream(ctx context.Context) (source.Upstream, error) {
	if s.member != nil {
		return s.member.upstream(ctx)
	}
	answer, _, err := s.lookUpstream(ctx)
	return answer, err
}

// Replicates says whether changes reach the server from another.
func (s *Server) Replicates(ctx context.Context) (bool, error) {
	if s.member != nil {
		answer, err := s.member.ask(ctx, Question{Topic: AskReplication})
		return answer.Replicates, err
	}
	_, feeds, err := s.lookUpstream(ctx)
	return len(feeds) > 0, err
}

func (s *Server) lookUpstream(ctx context.Context) (source.Upstream, []feed, error) {
	if err := s.checkNotMoved(); err != nil {
		return source.Upstream{}, nil, err
	}
	u := &s.upstream
	if wait.Send(ctx, u.turn, struct{}{}) != nil {
		return source.Upstream{}, nil, gaveUp(ctx)
	}
	defer u.turn.Unlock()
	now := time.Now()
	if age := now.Sub(u.looked); age < upstreamLife {
		answer := u.answer
		if len(u.feeds) > 0 && !answer.Unknown {
			answer.Delay += age
		}
		return answer, u.feeds, nil
	}
	feeds, err := s.feeds(ctx)
	if err != nil {
		return source.Upstream{}, nil, err
	}
	u.measure(feeds, now)
	return u.answer, feeds, nil
}

func (s *Server) feeds(ctx context.Context) ([]feed, error) {
	u := &s.upstream
	if time.Since(u.membershipRead) > membershipLife {
		settings, err := s.settings(ctx, "wsrep_on", "wsrep_provider", "group_replication_group_name")
		if err != nil {
			return nil, err
		}
		if u.account, err = s.account(ctx); err != nil {
			return nil, err
		}
		u.galera, u.group, u.membershipRead = isGalera(settings), settings["group_replication_group_name"] != "", time.Now()
	}
	var feeds []feed
	var err error
	switch {
	case u.galera:
		feeds, err = s.galeraFeed(ctx)
	case u.group:
		feeds, err = s.groupFeed(ctx)
	}
	// A node outside its cluster may refuse other queries.
	if err != nil || len(feeds) > 0 && feeds[0].problem != nil {
		return feeds, err
	}
	channels, err := s.channelFeeds(ctx)
	return append(feeds, channels...), err
}

func (u *upstream) measure(feeds []feed, now time.Time) {
	var answer source.Upstream
	delays := map[string]*delayMeter{}
	for _, f := range feeds {
		if f.problem != nil {
			answer.Unknown, answer.Problem = true, f.problem
			continue
		}
		if delays[f.name] = u.delays[f.name]; delays[f.name] == nil {
			delays[f.name] = new(delayMeter)
		}
		answer.Delay = max(answer.Delay, delays[f.name].measure(f, now))
	}
	u.looked, u.feeds, u.answer, u.delays = now, feeds, answer, delays
}

// UpstreamWarnings names what is wrong with the server as a replica, and what could go wrong unnoticed.
func (s *Server) UpstreamWarnings(ctx context.Context) (warnings []*problem.Problem, err error) {
	if s.member != nil {
		answer, err := s.member.ask(ctx, Question{Topic: AskReplication})
		return answer.Problems, err
	}
	_, feeds, err := s.lookUpstream(ctx)
	for _, f := range feeds {
		switch {
		case f.problem != nil:
			warnings = append(warnings, f.problem)
		case max(f.reported, f.intended) > notableDelay:
			warnings = append(warnings, problem.Passing(v1alpha1.ReasonReplicaBehind,
				"the source is a replica, and %s is delayed by over %s, so keys stay stale for as long; see SHOW REPLICA STATUS there, "+
					"or give the primary's address", f.name, notableDelay))
		case f.isChannel && (f.heartbeatPeriod == 0 || f.heartbeatPeriod > promptHeartbeat):
			warnings = append(warnings, problem.Passing(v1alpha1.ReasonReplicationUnknown,
				"the source is a replica, and a dead link of %s would look like an idle primary for longer than %s; %s",
				f.name, notableDelay, s.heartbeatAdvice()))
		}
	}
	return warnings, err
}

func (s *Server) heartbeatAdvice() string {
	if s.info.MariaDB {
		return "stop it, run CHANGE MASTER TO MASTER_HEARTBEAT_PERIOD = 1, and start it again"
	}
	return "stop it, run CHANGE REPLICATION SOURCE TO SOURCE_HEARTBEAT_PERIOD = 1, start it again, and let the account SELECT from performance_schema"
}

func stopped(format string, args ...any) *problem.Problem {
	return problem.Passing(v1alpha1.ReasonReplicationStopped, format, args...)
}

// askIfAllowed is ask for a statement that our usual grants do not reach. A session that was denied asks again only once a minute.
func (s *Server) askIfAllowed(ctx context.Context, sql string) (found result, allowed bool, err error) {
	answer, err := useEither(ctx, s.heads, s.barriers, func(ctx context.Context, c *conn) (*result, error) {
		if time.Since(c.denied[sql]) < time.Minute {
			return nil, nil
		}
		found, err := c.query(ctx, sql)
		if err != nil && problem.From(err, "").Reason == v1alpha1.ReasonGrantMissing {
			c.denied[sql] = time.Now()
			return nil, nil
		}
		return &found, err
	})
	if answer == nil || err != nil {
		return result{}, false, err
	}
	return *answer, true, nil
}
