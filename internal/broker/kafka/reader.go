package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/unstale/unstale/internal/broker"
)

const (
	// The broker sends a larger record batch all the same.
	fetchBytes, partitionFetchBytes = 4 << 20, 1 << 20
	// fetchHold is also how long a partition that is added may wait for the others' fetch to end.
	fetchHold = 500 * time.Millisecond
)

// NewReader shares one client among its partitions, and so one connection to each broker.
func (t *Topic) NewReader() broker.Reader {
	r := &reader{topic: t, reads: map[string]*read{}}
	r.client, r.err = kgo.NewClient(append(t.options(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionFetchBytes), kgo.FetchMaxWait(fetchHold), kgo.KeepRetryableFetchErrors(),
	)...)
	if r.err == nil {
		r.polling.Go(r.poll)
	}
	return r
}

type reader struct {
	topic   *Topic
	client  *kgo.Client
	err     error
	polling sync.WaitGroup

	mu    sync.Mutex
	reads map[string]*read
}

// read is one call of Read.
type read struct {
	fetched chan kgo.FetchPartition
	ended   chan struct{}
}

func (r *reader) Close() {
	if r.err == nil {
		r.client.Close()
		r.polling.Wait()
	}
}

func (r *reader) poll() {
	for {
		fetches := r.client.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			r.mu.Lock()
			to := r.reads[broker.PartitionName(p.Topic, int(p.Partition))]
			r.mu.Unlock()
			if to != nil {
				select {
				case to.fetched <- p.FetchPartition:
				case <-to.ended:
				}
			}
		})
	}
}

func (r *reader) Read(ctx context.Context, partition string, from broker.Offset, each func([]broker.Message) error) error {
	if r.err != nil {
		return r.topic.explain(r.err)
	}
	topic, number := broker.SplitPartition(partition)
	next, err := r.firstFrom(ctx, topic, int32(number), from.Index)
	if err != nil {
		return r.topic.explain(err)
	}
	this := &read{make(chan kgo.FetchPartition), make(chan struct{})}
	r.mu.Lock()
	r.reads[partition] = this
	r.mu.Unlock()
	r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {int32(number): kgo.NewOffset().At(next)}})
	defer r.client.RemoveConsumePartitions(map[string][]int32{topic: {int32(number)}})
	defer close(this.ended)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case fetched := <-this.fetched:
			if fetched.Err != nil {
				return r.topic.explain(fetched.Err)
			}
			if len(fetched.Records) > 0 {
				if err := each(messagesOf(fetched.Records)); err != nil {
					return err
				}
			}
		}
	}
}

// firstFrom gives the offset itself, or the partition's first if that is later.
func (r *reader) firstFrom(ctx context.Context, topic string, number int32, offset int64) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.Timeout)
	defer cancel()
	firsts, err := r.topic.admin.ListStartOffsets(ctx, topic)
	if first, listed := firsts.Lookup(topic, number); listed {
		return max(first.Offset, offset), first.Err
	}
	return 0, errors.Join(err, r.topic.settings.Missing(r.topic.server(), topic))
}

func messagesOf(records []*kgo.Record) []broker.Message {
	messages := make([]broker.Message, len(records))
	for i, record := range records {
		m := &messages[i]
		m.Offset, m.Time = broker.Offset{Index: record.Offset}, record.Timestamp
		if !record.Attrs.IsControl() {
			m.Body = record.Value
			m.LimitBody()
		}
	}
	return messages
}
