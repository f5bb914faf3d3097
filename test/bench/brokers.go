package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// publishedRows is the size of each backlog.
var publishedRows = map[string]int{"bulk": 300_000, "one-row": 100_000}

var errDrained = errors.New("all has been read")

// brokers times unstale's catching up on Canal's flat JSON, beside a reader that looks at nothing. Canal publishes each backlog
// once, to Kafka, and its messages are copied to each broker: it takes many minutes to send them to Pulsar.
func (l *lab) brokers() {
	l.mysql.Freeze(l.t)
	defer l.mysql.Thaw(l.t)
	l = newLab(l.t, testbed.MySQL80)
	defer l.mysql.Kill(l.t)
	kafka := brokerbed.Start(l.t, brokerbed.Kafka, brokerbed.Options{Fast: true})
	backlogs := map[string][][]byte{
		"bulk": l.published(kafka, publishedRows["bulk"]/1000, bulkUpdate), "one-row": l.published(kafka, publishedRows["one-row"], oneRowUpdate),
	}
	kafka.Kill(l.t)
	for _, kind := range brokerbed.Kinds {
		server := brokerbed.Start(l.t, kind, brokerbed.Options{Fast: true})
		for _, name := range []string{"bulk", "one-row"} {
			rates := l.fromBroker(server, backlogs[name], publishedRows[name])
			fmt.Printf("%-9s %-8s only draining %8.0f rows/s, unstale %8.0f (%.0f%%)\n", kind, name, rates[0], rates[1], 100*rates[1]/rates[0])
		}
		server.Kill(l.t)
	}
}

// published returns Canal's messages for some transactions.
func (l *lab) published(server *brokerbed.Broker, transactions int, update string) (messages [][]byte) {
	topic := server.NewTopic(l.t, 1)
	canal := brokerbed.StartPublisher(l.t, v1alpha1.StreamCanal, brokerbed.Publication{MySQL: l.mysql, Databases: l.database, Broker: server, Topic: topic})
	defer canal.Kill(l.t)
	l.loop(transactions, update)
	l.sql("CREATE TABLE the_end(id INT); DROP TABLE the_end")
	reader := server.Open(l.t, topic)
	defer reader.Close()
	l.drainTopic(reader, nil, func(body []byte) bool {
		if bytes.Contains(body, []byte(`"type":"UPDATE"`)) {
			messages = append(messages, body)
		}
		return bytes.Contains(body, []byte("the_end"))
	})
	return messages
}

func (l *lab) drainTopic(topic broker.Topic, from broker.Cursors, isLast func(body []byte) bool) {
	waiting, cancel := context.WithTimeout(ctx, 2*testbed.Patience)
	defer cancel()
	require.Equal(l.t, errDrained, broker.NewFollower(topic, from).Run(waiting, func(b broker.Batch, _ bool) error {
		if slices.ContainsFunc(b.Messages, func(m broker.Message) bool { return len(m.Body) > 0 && isLast(m.Body) }) {
			return errDrained
		}
		return nil
	}))
}

// fromBroker returns the rate of only draining the messages, and unstale's.
func (l *lab) fromBroker(server *brokerbed.Broker, messages [][]byte, rows int) []float64 {
	topic := server.NewTopic(l.t, 1)
	reader := server.Open(l.t, topic)
	defer reader.Close()
	began, err := reader.Ends(ctx)
	require.NoError(l.t, err)
	spec := l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey)
	spec.StateID, spec.Source.Stream = topic, server.Stream(v1alpha1.StreamCanal, l.database, topic)
	rewind := l.bookmark(l.single, spec)
	for some := range slices.Chunk(messages, 1000) {
		server.Publish(l.t, topic, 0, some...)
	}
	drain := func() float64 {
		var first time.Time
		left := len(messages)
		l.drainTopic(reader, began.Cursors(), func([]byte) bool {
			if left--; first.IsZero() {
				first = time.Now()
			}
			return left == 0
		})
		return float64(rows) / time.Since(first).Seconds()
	}
	drain() // which warms the broker up
	return medians(drain, l.catchingUp(l.single, rewind, "product:", rows, spec))
}
