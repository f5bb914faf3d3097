package main

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

const publishedRows = 200_000

var errDrained = errors.New("all has been read")

// brokers has Canal publish a backlog in flat JSON, and times unstale's catching up beside a reader that looks at nothing.
func (l *lab) brokers() {
	l.mysql.Freeze(l.t)
	defer l.mysql.Thaw(l.t)
	l = newLab(l.t, testbed.MySQL80)
	defer l.mysql.Kill(l.t)
	for _, kind := range brokerbed.Kinds {
		server := brokerbed.Start(l.t, kind, brokerbed.Options{Fast: true})
		l.fromBroker(server, "bulk", publishedRows/1000, bulkUpdate)
		l.fromBroker(server, "one-row", publishedRows, oneRowUpdate)
		server.Kill(l.t)
	}
}

func (l *lab) fromBroker(server *brokerbed.Broker, name string, transactions int, update string) {
	topic := server.NewTopic(l.t, 1)
	reader := server.Open(l.t, topic)
	defer reader.Close()
	began, err := reader.Ends(ctx)
	require.NoError(l.t, err)
	spec := l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey)
	spec.StateID, spec.Source.Stream = topic, server.Stream(v1alpha1.StreamCanal, l.database, topic)
	rewind := l.bookmark(l.single, spec)

	canal := brokerbed.StartPublisher(l.t, v1alpha1.StreamCanal, brokerbed.Publication{MySQL: l.mysql, Databases: l.database, Broker: server, Topic: topic})
	l.loop(transactions, update)
	const last = "the-last-message"
	l.sql("UPDATE product SET title = CONCAT('" + last + "', RAND()) WHERE id = 1")
	drain := func() float64 {
		var first time.Time
		require.Equal(l.t, errDrained, broker.NewFollower(reader, began.Cursors()).Run(ctx, func(b broker.Batch, _ bool) error {
			if first.IsZero() && len(b.Messages) > 0 && len(b.Messages[len(b.Messages)-1].Body) > 0 {
				first = time.Now()
			}
			for _, m := range b.Messages {
				if len(m.Body) < 2000 && bytes.Contains(m.Body, []byte(last)) {
					return errDrained
				}
			}
			return nil
		}))
		return publishedRows / time.Since(first).Seconds()
	}
	drain() // which waits for Canal, and warms the broker up
	canal.Kill(l.t)
	l.sql("SET sql_log_bin = 0; UPDATE product SET title = REPEAT('t', 60) WHERE id = 1")

	rates := medians(drain, l.catchingUp(l.single, rewind, "product:", publishedRows, spec))
	fmt.Printf("%-9s %-8s only draining %8.0f rows/s, unstale %8.0f (%.0f%%)\n", server.Kind, name, rates[0], rates[1], 100*rates[1]/rates[0])
}
