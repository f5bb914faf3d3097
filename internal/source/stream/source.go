// Package stream is the source for the changes that Canal or Debezium publishes to a broker. With source.mysql it asks the
// database for definitions and rows; without, it learns definitions from the messages.
package stream

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
)

// Source is a broker's topics, and perhaps the database behind them.
type Source struct {
	Codec
	queries

	topic broker.Topic
	// topics is a digest of what is read.
	topics string
	// database is nil without source.mysql. named then has the tables that the rules name.
	database *mysql.Database
	named    []row.TableName

	heartbeat  heartbeat
	partitions partitions
	barrier    barrier

	mu sync.Mutex
	// epoch is that of this Source's positions, once one has been resumed or followed.
	epoch string
	// live is the reader of the first Follow. Any other is a replay.
	live *broker.Follower
}

var (
	_ source.Inspector    = (*Source)(nil)
	_ source.Acknowledger = (*Source)(nil)
)

// BlameFor says how to report the failures of the broker that a field of source.stream names.
func BlameFor(field string) broker.Blame {
	return broker.Blame{Field: "source.stream." + field, Unreachable: v1alpha1.ReasonSourceUnreachable, Refused: v1alpha1.ReasonSourceAuthFailed}
}

// Connect takes over the topic, and closes it if it fails.
func Connect(ctx context.Context, spec *v1alpha1.PolicySpec, store credentials.Store, topic broker.Topic) (source.Inspector, error) {
	stream := spec.Source.Stream
	s := &Source{Codec: NewCodec(stream), queries: noDatabase{}, topic: topic, topics: digestOfTopics(stream)}
	s.heartbeat = heartbeat{publisher: stream.Format, bound: policy.MaxStaleness(spec)}
	var err error
	switch {
	case s.zoneErr != nil:
		err = problem.Stalled(v1alpha1.ReasonInvalidPolicy, "source.stream.timeZone is %q, which is no zone; give a name such as UTC or Asia/Shanghai", stream.TimeZone)
	case policy.HasMySQL(spec):
		err = s.connectDatabase(ctx, spec, store)
	default:
		s.named, err = tablesWithoutDatabase(spec)
	}
	if err != nil {
		topic.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) connectDatabase(ctx context.Context, spec *v1alpha1.PolicySpec, store credentials.Store) (err error) {
	server := spec.Source.MySQL
	server.Database = spec.Source.Stream.Database
	if s.database, err = mysql.ConnectDatabase(ctx, server, store); err != nil {
		return err
	}
	if s.queries = s.database; policy.LooksUp(spec) {
		s.database.KeepConnectionForFind(ctx)
	}
	return nil
}

// digestOfTopics leaves out addresses, which may change for the same broker. The cursors tell another broker.
func digestOfTopics(spec *v1alpha1.Stream) string {
	names := func(kind string, topics v1alpha1.Topics) string {
		return policy.Digest([]any{kind, slices.Sorted(slices.Values(append([]string{topics.Topic}, topics.OtherTopics...)))})
	}
	switch {
	case spec.RocketMQ != nil:
		return names("rocketMQ", spec.RocketMQ.Topics)
	case spec.Pulsar != nil:
		return names("pulsar "+spec.Pulsar.Namespace, spec.Pulsar.Topics)
	case spec.Kafka != nil:
		return names("kafka", spec.Kafka.Topics)
	}
	return names("rabbitMQ "+spec.RabbitMQ.VHost+" "+spec.RabbitMQ.Exchange, v1alpha1.Topics{OtherTopics: spec.RabbitMQ.RoutingKeys})
}

// Close releases the connections.
func (s *Source) Close() {
	if s.topic.Close(); s.database != nil {
		s.database.Close()
	}
}

// Traits never confirm visibility, since a message need not have a GTID.
func (s *Source) Traits() (traits source.Traits) {
	if s.database != nil {
		traits = s.database.Traits()
	}
	traits.ConfirmsVisibility, traits.Published = false, true
	return traits
}

// CheckReadable asks the database, if there is one.
func (s *Source) CheckReadable(ctx context.Context, scope source.Scope) error {
	if s.database == nil {
		return nil
	}
	return s.database.CheckReadable(ctx, scope)
}

// CheckLogged refuses nothing, since a publisher's filter cannot be seen.
func (*Source) CheckLogged(context.Context, source.Scope, source.Schema) error { return nil }

// ends gives the partitions that answer. Only if none does is that a failure.
func (s *Source) ends(ctx context.Context) (broker.Ends, error) {
	ends, err := s.topic.Ends(ctx)
	if len(ends) > 0 {
		return ends, nil
	}
	return nil, err
}

// Start returns the ends of the partitions. One that does not answer is read from its beginning when it does.
func (s *Source) Start(ctx context.Context, scope source.Scope) (source.Bookmark, error) {
	ends, err := s.ends(ctx)
	if err != nil {
		return source.Bookmark{}, err
	}
	known, err := s.fit(ctx, scope, new(definitions))
	s.mu.Lock()
	defer s.mu.Unlock()
	at := position{Version: positionVersion, Topics: s.topics, Epoch: cmp.Or(s.epoch, rand.Text()[:8]), Cursors: ends.Cursors()}
	return source.Bookmark{Position: at, Schema: known}, err
}

// Resume reads the last message that was handled in each partition, which shows that the broker has lost none since.
func (s *Source) Resume(ctx context.Context, saved source.Position) (source.Position, string, error) {
	from := saved.(position)
	if from.Topics != s.topics {
		return nil, "the checkpoint is of another source, or of other topics", nil
	}
	ends, err := s.ends(ctx)
	if err == nil {
		err = broker.Verify(ctx, s.topic, ends, from.Cursors)
	}
	if gap := broker.AsGap(err); gap != nil {
		return nil, gap.Error(), nil
	} else if err != nil {
		return nil, "", problem.From(err, v1alpha1.ReasonSourceUnreachable)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch = cmp.Or(s.epoch, from.Epoch)
	from.Epoch = s.epoch
	return from, "", nil
}

// Head fails while a partition that is being followed does not answer, since that may have messages.
func (s *Source) Head(ctx context.Context) (source.Position, error) {
	if s.database != nil {
		if err := s.database.Moved(); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	following := s.live != nil
	s.mu.Unlock()
	if !following {
		ends, err := s.ends(ctx)
		return position{Version: positionVersion, Cursors: ends.Cursors()}, err
	}
	ends, err := s.topic.Ends(ctx)
	if err == nil {
		err = s.partitions.check(ends, time.Now())
	}
	return position{Version: positionVersion, Cursors: ends.Cursors()}, err
}

// Upstream goes by the times in the messages that have been read.
func (s *Source) Upstream(context.Context) (source.Upstream, error) {
	return s.heartbeat.upstream(time.Now()), nil
}

// Now is our own clock, with which those of the database and the publisher must agree.
func (*Source) Now(context.Context) (time.Time, error) { return time.Now(), nil }

// Acknowledge sets the group's place in the broker.
func (s *Source) Acknowledge(ctx context.Context, through source.Position) error {
	at, _ := through.(position) // nil has no cursors
	return s.topic.Acknowledge(ctx, at.Cursors)
}

// AwaitVisible waits for the GTIDs of the messages, if they have any and there is a database to ask.
func (s *Source) AwaitVisible(ctx context.Context, p source.Position) error {
	if s.database == nil {
		return nil
	}
	return s.barrier.await(ctx, s.database, p.(position).gtids)
}

// AwaitReplicas waits for all that the database has committed, which is past the position.
func (s *Source) AwaitReplicas(ctx context.Context, _ source.Position) error {
	if s.database == nil {
		return nil
	}
	return s.database.AwaitReplicasNow(ctx)
}

// ConnectionProblem names a partition that cannot be read, or what is wrong with the database.
func (s *Source) ConnectionProblem() *problem.Problem {
	s.mu.Lock()
	live := s.live
	s.mu.Unlock()
	if live != nil {
		if err := live.Failure(); err != nil {
			return problem.From(err, v1alpha1.ReasonSourceUnreachable)
		}
	}
	if s.database == nil {
		return nil
	}
	return cmp.Or(s.database.ConnectionProblem(), s.barrier.problem())
}

// ReplicaProblem names a read replica that is stuck, or is nil.
func (s *Source) ReplicaProblem() *problem.Problem {
	if s.database == nil {
		return nil
	}
	return s.database.ReplicaProblem()
}

// RetentionProblem is nil, since a consumer cannot ask a broker how long it keeps messages.
func (*Source) RetentionProblem(context.Context, time.Duration) *problem.Problem { return nil }
