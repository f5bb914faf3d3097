package rocketmq

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/broker"
)

const (
	// pullHold is how long the broker may keep a pull until a message comes. It looks at that time only every lateAnswer.
	pullHold, lateAnswer = 2 * time.Second, 5 * time.Second
	// pullFlags ask the broker to hold the pull, and say that it carries its own subscription.
	pullFlags = 2 | 4
	// A broker caps both, by default at 32 messages and 256 KiB.
	pullMessagesAtMost, pullBytesAtMost = 512, 1 << 20
)

// NewReader needs no state: each Read has its own connection.
func (t *Topic) NewReader() broker.Reader { return reader{t.client} }

type reader struct{ client *client }

func (reader) Close() {}

func (r reader) Read(ctx context.Context, partition string, from broker.Offset, each func([]broker.Message) error) error {
	topic, _, _ := strings.Cut(partition, "/")
	q, err := r.client.find(ctx, topic, func(q queue) bool { return q.partition() == partition })
	if err != nil {
		return err
	}
	link, err := r.client.dial(ctx, q.master)
	if err != nil {
		return r.client.explain(q.master, err)
	}
	defer link.socket.Close()
	for next := max(from.Index, 0); ; {
		var messages []broker.Message
		if messages, next, err = r.pull(ctx, link, q, next); err != nil {
			return r.client.explain(q.master, err)
		}
		if len(messages) > 0 {
			if err := each(messages); err != nil {
				return err
			}
		}
	}
}

func (r reader) pull(ctx context.Context, link *conn, q queue, from int64) (messages []broker.Message, next int64, err error) {
	answer, err := link.call(ctx, q.request(pullMessages, fields{
		"consumerGroup": r.client.settings.Group, "queueOffset": fmt.Sprint(from), "sysFlag": fmt.Sprint(pullFlags),
		"maxMsgNums": fmt.Sprint(pullMessagesAtMost), "maxMsgBytes": fmt.Sprint(pullBytesAtMost),
		"suspendTimeoutMillis": fmt.Sprint(pullHold.Milliseconds()), "commitOffset": "0", "subscription": "*", "expressionType": "TAG", "subVersion": "0",
	}), pullHold+lateAnswer)
	if err != nil {
		return nil, 0, err
	}
	switch answer.Code {
	case success:
		if messages, err = decodeMessages(answer.Body); err != nil || len(messages) == 0 {
			return nil, from, err
		}
		return messages, messages[len(messages)-1].Offset.Index + 1, nil
	case nothingNew:
		return nil, from, nil
	case pullAgain, offsetMoved:
		// Never the offset that the broker suggests: a person may have reset the group, which is not where unstale keeps its place.
		if first, _ := strconv.ParseInt(answer.Fields["minOffset"], 10, 64); first > from {
			return nil, first, nil
		}
		return nil, 0, errors.New("it has no message at the offset that was asked for")
	}
	return nil, 0, &refusal{answer.Code, answer.Remark}
}
