package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const key = "subject"

var ctx = context.Background()

type servers struct {
	source, replica *testbed.MySQL
	cache           *testbed.Redis
}

// lab is one approach in one race, on a new database and an empty cache.
type lab struct {
	testbed.T
	servers

	approach approach
	subject  subject
	database string
	// unstale is nil if the approach does without.
	unstale *testbed.Unstale

	// serial numbers writers and markers.
	serial int
	// written is when the last write's second step began, and deleteDue says that the application has yet to delete again.
	written   time.Time
	deleteDue bool
}

// run returns what the key is once all is over.
func run(t testbed.T, servers servers, approach approach, race race) string {
	l := &lab{T: t, servers: servers, approach: approach, subject: race.subject, database: servers.source.Database(t), serial: 1}
	l.sql("CREATE TABLE item (id INT PRIMARY KEY, price INT); INSERT INTO item VALUES (1, 1); CREATE TABLE marker (id INT PRIMARY KEY)")
	l.replica.AwaitCaughtUp(t, l.source)
	l.cache.Do(t, "FLUSHALL")
	if approach.strategy != "" {
		l.unstale = testbed.StartUnstale(t, l.policy(race.replicated))
		defer l.unstale.Kill(t)
		l.unstale.AwaitSettled(t, l.source)
	}

	race.steps(l)
	l.awaitSecondDeletes()

	cached, err := l.cache.Client.Get(ctx, key).Result()
	if errors.Is(err, redis.Nil) {
		return "gone"
	}
	require.NoError(t, err)
	if cached == l.selectFrom(l.source) {
		return "current"
	}
	return "**stale**"
}

func (l *lab) policy(replicated bool) string {
	spec := testbed.PolicySpec(l.source.Spec(l.database), l.cache.Spec(),
		v1alpha1.Rule{
			Name: "subject", Table: "item", Leases: l.approach.leases,
			Values: []v1alpha1.Value{{Key: key, Format: v1alpha1.FormatText, Query: l.subject.query}},
		},
		v1alpha1.Rule{Name: "marker", Table: "marker", Keys: []string{"marker:#{id}"}})
	spec.Strategy = v1alpha1.Strategy{Type: l.approach.strategy, SecondDeleteDelay: &metav1.Duration{Duration: *delay}}
	if replicated {
		spec.Source.MySQL.ReadReplicas = []v1alpha1.ReadReplica{{Address: l.replica.Address}}
	}
	return testbed.PolicyYAML(l, spec, testbed.Secrets())
}

func (l *lab) sql(statements string) { l.source.Exec(l, l.database, statements) }

func (l *lab) selectFrom(server *testbed.MySQL) string {
	return server.Value(l, strings.Replace(l.subject.query, "item", l.database+".item", 1))
}

// outlastDelay lets twice the delay pass, in which whatever is timed by the clock alone happens.
func (l *lab) outlastDelay() {
	time.Sleep(2 * *delay)
	l.deleteIfDue()
}

func (l *lab) awaitSecondDeletes() {
	l.deleteIfDue()
	if l.unstale != nil {
		l.unstale.AwaitSettled(l, l.source)
	}
}

func (l *lab) deleteIfDue() {
	if l.deleteDue {
		time.Sleep(time.Until(l.written.Add(*delay)))
		l.cache.Client.Del(ctx, key)
		l.deleteDue = false
	}
}

// requireWithinDelay keeps a slow machine from running another race than the one that is named.
func (l *lab) requireWithinDelay() {
	require.Less(l, time.Since(l.written), *delay, `the machine is too busy; run make races ARGS="-delay 5s"`)
}

// whileRedisRefuses makes every write to the key fail, for the application and for unstale alike.
func (l *lab) whileRedisRefuses(steps func()) {
	retrying := func(some bool) {
		if l.unstale != nil {
			l.unstale.Await(l, "the retry queue fills and drains", func(status v1alpha1.PolicyStatus) bool {
				return status.FailedDeletes != nil && status.FailedDeletes.Retrying > 0 == some
			})
		}
	}
	l.cache.Do(l, "ACL", "SETUSER", "default", "resetkeys", "%R~*", "~unstale:*", "~marker:*")
	steps()
	retrying(true)
	l.cache.Do(l, "ACL", "SETUSER", "default", "allkeys")
	retrying(false)
}

func (l *lab) whileReplicaLags(steps func()) {
	l.replica.Exec(l, "", "STOP REPLICA SQL_THREAD")
	steps()
	l.replica.Exec(l, "", "START REPLICA SQL_THREAD")
}
