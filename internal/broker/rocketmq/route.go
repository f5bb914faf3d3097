package rocketmq

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/wait"
)

const (
	masterID  = "0"
	writeFlag = 2
	readFlag  = 4
	// routePoll is how often the name servers are asked for a topic that has just been created.
	routePoll = 50 * time.Millisecond
)

// queue is RocketMQ's word for a partition.
type queue struct {
	topic, brokerName string
	id                int
	// master is an address, or empty while the broker has none. A slave may lack messages, so it is never read.
	master   string
	writable bool
}

func (q queue) partition() string { return broker.PartitionName(q.topic+"/"+q.brokerName, q.id) }

func (q queue) request(code int, more fields) command {
	all := fields{"topic": q.topic, "queueId": strconv.Itoa(q.id), "bname": q.brokerName}
	maps.Copy(all, more)
	return command{Code: code, Fields: all}
}

type brokerData struct {
	BrokerName  string
	BrokerAddrs map[string]string
}

// bareKey finds the numbers that a name server writes as keys without quotes.
var bareKey = regexp.MustCompile(`([{,])(\d+):`)

func (c *client) askFor(ctx context.Context, request command, into any) error {
	answer, err := c.ask(ctx, request)
	if err != nil {
		return err
	}
	return c.explain(c.spec.NameServers[0], json.Unmarshal(bareKey.ReplaceAll(answer.Body, []byte(`$1"$2":`)), into))
}

// route lists a topic's queues, in order.
func (c *client) route(ctx context.Context, topic string) (queues []queue, err error) {
	var route struct {
		BrokerDatas []brokerData
		QueueDatas  []struct {
			BrokerName                          string
			ReadQueueNums, WriteQueueNums, Perm int
		}
	}
	if err := c.askFor(ctx, command{Code: getRoute, Fields: fields{"topic": topic}}, &route); err != nil {
		return nil, err
	}
	masters := map[string]string{}
	for _, b := range route.BrokerDatas {
		masters[b.BrokerName] = b.BrokerAddrs[masterID]
	}
	for _, share := range route.QueueDatas {
		for id := range min(max(share.ReadQueueNums, share.WriteQueueNums), broker.MaxPartitions+1) {
			queues = append(queues, queue{topic, share.BrokerName, id, masters[share.BrokerName], share.Perm&writeFlag != 0 && id < share.WriteQueueNums})
		}
	}
	slices.SortFunc(queues, func(a, b queue) int { return cmp.Or(cmp.Compare(a.brokerName, b.brokerName), cmp.Compare(a.id, b.id)) })
	return queues, nil
}

// queues is route for a topic that must exist.
func (c *client) queues(ctx context.Context, topic string) ([]queue, error) {
	queues, err := c.route(ctx, topic)
	if refused(err, noSuchTopic) && c.settings.Create {
		if err := c.create(ctx, topic); err != nil {
			return nil, err
		}
		for giveUp := time.Now().Add(broker.Timeout); refused(err, noSuchTopic) && time.Now().Before(giveUp) && wait.Sleep(ctx, routePoll); {
			queues, err = c.route(ctx, topic)
		}
	}
	if refused(err, noSuchTopic) {
		return nil, c.missing(topic)
	}
	return queues, err
}

func (c *client) missing(topic string) error {
	return c.settings.Missing("RocketMQ at "+strings.Join(c.spec.NameServers, ", "), topic)
}

// find returns a queue that has a master.
func (c *client) find(ctx context.Context, topic string, wanted func(queue) bool) (queue, error) {
	queues, err := c.queues(ctx, topic)
	if i := slices.IndexFunc(queues, func(q queue) bool { return q.master != "" && wanted(q) }); i >= 0 {
		return queues[i], nil
	}
	return queue{}, cmp.Or(err, c.missing(topic))
}

// anyBroker gives the queue that a topic would have first, on the first broker with a master.
func (c *client) anyBroker(ctx context.Context, topic string) (queue, error) {
	var cluster struct{ BrokerAddrTable map[string]brokerData }
	err := c.askFor(ctx, command{Code: getCluster}, &cluster)
	for _, name := range slices.Sorted(maps.Keys(cluster.BrokerAddrTable)) {
		if master := cluster.BrokerAddrTable[name].BrokerAddrs[masterID]; master != "" {
			return queue{topic: topic, brokerName: name, master: master}, nil
		}
	}
	return queue{}, cmp.Or(err, c.missing(topic))
}

// create makes a topic of one queue.
func (c *client) create(ctx context.Context, topic string) error {
	q, err := c.anyBroker(ctx, topic)
	if err != nil {
		return err
	}
	_, err = c.call(ctx, q.master, command{Code: createTopic, Fields: fields{
		"topic": topic, "defaultTopic": "TBW102", "readQueueNums": "1", "writeQueueNums": "1", "perm": fmt.Sprint(readFlag | writeFlag),
		"topicFilterType": "SINGLE_TAG", "topicSysFlag": "0", "order": "false",
	}})
	if refused(err, noPermission) {
		return problem.Stalled(c.settings.Refused, "RocketMQ has no topic %[1]s, and refused to create it; check the account in %[2]s.secretRef, "+
			"or run mqadmin updateTopic -b %[3]s -r 1 -w 1 -t %[1]s", topic, c.settings.Field, q.master)
	}
	return err
}
