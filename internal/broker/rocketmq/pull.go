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
	usualStride, pullsAtOnce            = 32, 8
	// expandedAtMost bounds a batch once its messages are decompressed. Those past it are pulled again.
	expandedAtMost = 8 << 20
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
	for p := (&puller{link: link, queue: q, group: r.client.settings.Group, next: max(from.Index, 0)}); ; {
		messages, err := p.pull(ctx)
		if err != nil {
			return r.client.explain(q.master, err)
		}
		if len(messages) > 0 {
			if err := each(messages); err != nil {
				return err
			}
		}
	}
}

// puller reads one queue.
type puller struct {
	link  *conn
	queue queue
	group string
	// next is the offset to read, and end that of the queue's next message as the broker last told.
	next, end int64
	// stride is how many messages the broker last gave for one request.
	stride int64
}

// pull asks for several stretches of a backlog at once, since a round trip for every 32 messages leaves both sides waiting.
func (p *puller) pull(ctx context.Context) (messages []broker.Message, err error) {
	requests := []command{p.request(p.next)}
	for from := p.next + p.stride; p.stride >= usualStride && from < p.end && len(requests) < pullsAtOnce; from += p.stride {
		requests = append(requests, p.request(from))
	}
	answers, err := p.link.call(ctx, pullHold+lateAnswer, requests...)
	if err != nil {
		return nil, err
	}
	room := expandedAtMost
	for i, answer := range answers {
		if answer.Code != success && i == 0 {
			return nil, p.passOver(answer)
		}
		stretch, err := decodeMessages(answer.Body, &room)
		if err != nil || len(stretch) == 0 || i > 0 && stretch[0].Offset.Index != p.next {
			return messages, err
		}
		p.end, _ = strconv.ParseInt(answer.Fields["maxOffset"], 10, 64) // without it, one stretch is asked for
		messages, p.next, p.stride = append(messages, stretch...), stretch[len(stretch)-1].Offset.Index+1, int64(len(stretch))
	}
	return messages, nil
}

func (p *puller) request(from int64) command {
	return p.queue.request(pullMessages, fields{
		"consumerGroup": p.group, "queueOffset": fmt.Sprint(from), "sysFlag": fmt.Sprint(pullFlags),
		"maxMsgNums": fmt.Sprint(pullMessagesAtMost), "maxMsgBytes": fmt.Sprint(pullBytesAtMost),
		"suspendTimeoutMillis": fmt.Sprint(pullHold.Milliseconds()), "commitOffset": "0", "subscription": "*", "expressionType": "TAG", "subVersion": "0",
	})
}

// passOver takes an answer without messages.
func (p *puller) passOver(answer command) error {
	switch p.stride = 0; answer.Code {
	case nothingNew:
		return nil
	case pullAgain, offsetMoved:
		// Never the offset that the broker suggests: a person may have reset the group, which is not where unstale keeps its place.
		if first, _ := strconv.ParseInt(answer.Fields["minOffset"], 10, 64); first > p.next {
			p.next = first
			return nil
		}
		return errors.New("it has no message at the offset that was asked for")
	}
	return &refusal{answer.Code, answer.Remark}
}
