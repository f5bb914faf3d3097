package brokerbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/test/testbed"
)

// MarkTable is SQL for the table of MarkRule.
const MarkTable = "CREATE TABLE mark(id INT PRIMARY KEY)"

var marks atomic.Int64

// MarkRule must be in a policy for AwaitSettled.
var MarkRule = v1alpha1.Rule{Name: "mark", Table: "mark", Keys: []string{"mark:#{id}"}}

// AwaitSettled waits until all that the database has committed so far has come through the broker, and no sweep is running. It does
// not go by status, which knows nothing of what is yet to be published.
func AwaitSettled(t testbed.T, u *testbed.Unstale, server *testbed.MySQL, database string, cache *testbed.Redis) v1alpha1.PolicyStatus {
	t.Helper()
	swept := func(status v1alpha1.PolicyStatus) bool {
		return status.Checkpoint != "" && !slices.ContainsFunc(status.Sweeps, func(s v1alpha1.SweepStatus) bool { return s.State == v1alpha1.SweepRunning })
	}
	status := u.Await(t, "unstale streams, and sweeps end", swept)
	for {
		// New rows fall into every partition of a small topic.
		var keys, rows []string
		for range 8 {
			id := marks.Add(1)
			keys, rows = append(keys, fmt.Sprint("mark:", id)), append(rows, fmt.Sprintf("(%d)", id))
			require.NoError(t, cache.Client.Set(context.Background(), keys[len(keys)-1], "", 0).Err())
		}
		server.Exec(t, database, "INSERT INTO mark VALUES "+strings.Join(rows, ", "))
		before := status
		u.Await(t, "the marks come through the broker", func(v1alpha1.PolicyStatus) bool {
			return cache.Client.Exists(context.Background(), keys...).Val() == 0
		})
		status = u.Await(t, "sweeps end", swept)
		// A sweep removes the marks too.
		if reflect.DeepEqual(before.Sweeps, status.Sweeps) {
			return status
		}
	}
}

// AwaitPublished waits until the topic has all that has been committed so far, so that a policy which starts now sees none of it.
// The database has MarkTable, and the topic has one partition.
func (p Publication) AwaitPublished(t testbed.T, database string) {
	t.Helper()
	topic := p.Broker.Open(t, p.Topic)
	defer topic.Close()
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	ends, err := topic.Ends(ctx)
	require.NoError(t, err)
	id := fmt.Sprint(1_900_000_000 + marks.Add(1))
	p.MySQL.Exec(t, database, "INSERT INTO mark VALUES ("+id+")")
	found := errors.New("the mark has come")
	require.Equal(t, found, broker.NewFollower(topic, ends.Cursors()).Run(ctx, func(b broker.Batch, _ bool) error {
		if slices.ContainsFunc(b.Messages, func(m broker.Message) bool { return bytes.Contains(m.Body, []byte(id)) }) {
			return found
		}
		return nil
	}))
}
