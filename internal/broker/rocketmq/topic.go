// Package rocketmq reads and writes topics of RocketMQ, in its remoting protocol.
//
// It uses no client library. Apache's does not verify certificates, keeps its connections and its logger in globals, and cannot
// tell where a queue ends.
package rocketmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// longestName is that of a topic or a group.
const longestName = 120

// Topic is a broker.Writable.
type Topic struct{ *client }

// Open dials nothing yet.
func Open(spec v1alpha1.RocketMQ, settings broker.Settings) (*Topic, error) {
	for _, name := range append([]string{settings.Group}, settings.Topics...) {
		if len(name) > longestName && (settings.Create || name == settings.Group) {
			return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy,
				"the name %s is %d characters long, and RocketMQ has room for %d; set a shorter spec.stateID", name, len(name), longestName)
		}
	}
	spec.NameServers = credentials.WithPorts(spec.NameServers, "9876")
	return &Topic{&client{spec: spec, settings: settings, idle: map[string]*conn{}}}, nil
}

// Dense is true.
func (*Topic) Dense() bool { return true }

// eachQueue goes on after a failure, and returns the first. A broker that has failed is not asked again.
func (t *Topic) eachQueue(ctx context.Context, visit func(queue) error) (first error) {
	failed := map[string]bool{}
	for _, topic := range t.settings.Topics {
		queues, err := t.queues(ctx, topic)
		first = cmp.Or(first, err)
		for _, q := range queues {
			if q.master == "" {
				first = cmp.Or(first, t.missing(topic))
			} else if !failed[q.master] {
				err := visit(q)
				first, failed[q.master] = cmp.Or(first, err), err != nil
			}
		}
	}
	return first
}

// Ends asks the master of each queue.
func (t *Topic) Ends(ctx context.Context) (broker.Ends, error) {
	ends := broker.Ends{}
	return ends, t.eachQueue(ctx, func(q queue) error {
		first, err := t.offset(ctx, q, q.request(getMinOffset, nil), "offset")
		if err != nil {
			return err
		}
		next, err := t.offset(ctx, q, q.request(getMaxOffset, nil), "offset")
		if err == nil {
			ends[q.partition()] = broker.End{Last: broker.Offset{Index: next - 1}, Empty: first >= next}
		}
		return err
	})
}

func (t *Topic) offset(ctx context.Context, q queue, request command, field string) (int64, error) {
	answer, err := t.call(ctx, q.master, request)
	if err != nil {
		return 0, err
	}
	offset, err := strconv.ParseInt(answer.Fields[field], 10, 64)
	return offset, t.explain(q.master, err)
}

// Acknowledge sets the group's offsets, which only RocketMQ's own tools read. The broker drops messages by their age alone.
func (t *Topic) Acknowledge(ctx context.Context, cursors broker.Cursors) error {
	return t.eachQueue(ctx, func(q queue) error {
		at, read := cursors[q.partition()]
		if !read {
			return nil
		}
		_, err := t.call(ctx, q.master, q.request(updateOffset, fields{"consumerGroup": t.settings.Group, "commitOffset": fmt.Sprint(at.Index + 1)}))
		return err
	})
}

// Reach asks the first broker for an offset, which it gives for any topic.
func (t *Topic) Reach(ctx context.Context) error {
	q, err := t.anyBroker(ctx, t.settings.Topics[0])
	if err == nil {
		_, err = t.call(ctx, q.master, q.request(getMaxOffset, nil))
	}
	return err
}

// Append writes to the first topic.
func (t *Topic) Append(ctx context.Context, body []byte) (string, broker.Offset, error) {
	return t.Send(ctx, 0, body, nil)
}

// Send is Append for a broker's queue with that number, and a message with properties.
func (t *Topic) Send(ctx context.Context, number int, body []byte, properties map[string]string) (string, broker.Offset, error) {
	q, err := t.find(ctx, t.settings.Topics[0], func(q queue) bool { return q.writable && q.id == number })
	if err != nil {
		return "", broker.None, err
	}
	// Without WAIT, a broker answers before it has flushed or replicated, however it is set up.
	encoded := "WAIT" + nameEnd + "true" + valueEnd + "UNIQ_KEY" + nameEnd + rand.Text() + valueEnd
	for name, value := range properties {
		encoded += name + nameEnd + value + valueEnd
	}
	request := q.request(sendMessage, fields{
		"producerGroup": t.settings.Group, "defaultTopic": "TBW102", "defaultTopicQueueNums": "1", "sysFlag": "0", "flag": "0",
		"bornTimestamp": fmt.Sprint(time.Now().UnixMilli()), "properties": encoded,
	})
	request.Body = body
	index, err := t.offset(ctx, q, request, "queueOffset")
	return q.partition(), broker.Offset{Index: index}, err
}
