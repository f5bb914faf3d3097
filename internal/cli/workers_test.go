package cli

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/testpolicy"
)

func TestStopLeavesNoGoroutine(t *testing.T) {
	mysql, redis := testbed.SharedMySQL(t, testbed.AnyMySQL), testbed.StartRedis(t)
	database := mysql.Database(t)
	mysql.Exec(t, database, "CREATE TABLE item(id INT PRIMARY KEY)")
	spec := testbed.PolicySpec(mysql.Spec(database), redis.Spec(), v1alpha1.Rule{Name: "item", Table: "item", Keys: []string{"item:#{id}"}})
	s := newPair(testpolicy.Load(t, spec, testbed.Secrets()), slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	before := goleak.IgnoreCurrent()

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	testbed.Eventually(t, "the syncer streams", s.Ready)
	mysql.Exec(t, database, "INSERT INTO item VALUES (1); TRUNCATE item")
	testbed.Eventually(t, "a sweep begins", func() bool { return len(s.Status().Sweeps) > 0 })
	stop()
	running.Wait()
	require.NoError(t, goleak.Find(before))
}
