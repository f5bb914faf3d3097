package faults

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// startLogs starts the broker that is read as a log, and the publisher.
func (w *world) startLogs() {
	if !hasLogs(w.config) {
		return
	}
	w.logs = brokerbed.Start(w.t, cmp.Or(w.via, w.journal), brokerbed.Options{Proxied: true})
	if w.publisher == "" {
		return
	}
	w.topic = w.logs.NewTopic(w.t, w.partitions())
	brokerbed.StartHeartbeat(w.t, w.primary)
	w.publishing = brokerbed.StartPublisher(w.t, w.publisher, brokerbed.Publication{
		MySQL: w.primary, Databases: "db_.*", Broker: w.logs, Topic: w.topic, Partitions: w.partitions(),
	})
}

// partitions is one in Pulsar, where a client makes an emptied broker's topic again before the test can.
func (w *world) partitions() int {
	if w.via == brokerbed.Pulsar {
		return 1
	}
	return 3
}

func hasLogs(c config) bool { return c.journal != "" || c.via != "" }

// breaksPublisher is true of what a publisher here does not recover from, which is no concern of unstale's. Canal without its table
// history stops at a row of a table that has since been dropped or renamed.
func breaksPublisher(f fault) bool {
	return slices.ContainsFunc([]string{"kill MySQL", "drop a rule's table", "by RENAME", "alter the child"}, func(words string) bool {
		return strings.Contains(f.name, words)
	})
}

var logFaults = []fault{
	{name: "cut off the broker", parts: "broker", fits: hasLogs, begin: func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.logs.Proxy) }},
	{name: "freeze the broker", parts: "broker", fits: hasLogs, begin: func(w *world) func() { return w.freeze(w.logs.Process) }},
	{name: "kill the broker", parts: "broker", fits: hasLogs, begin: func(w *world) func() { return w.kill(w.logs.Process) }},
	{name: "empty the broker", parts: "broker", fits: hasLogs, begin: func(w *world) func() {
		w.logs.Kill(w.t)
		return func() {
			if w.logs.Wipe(w.t); w.publisher != "" {
				w.logs.CreateTopic(w.t, w.topic, w.partitions())
			}
		}
	}},
	{name: "freeze the publisher", parts: "publisher", fits: func(c config) bool { return c.publisher != "" }, begin: func(w *world) func() {
		return w.freeze(w.publishing)
	}},
}
