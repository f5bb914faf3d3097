package faults

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// fault is one thing that goes wrong. It lasts from begin until the function that begin returns is called.
type fault struct {
	name string
	// parts are what it breaks, with spaces between them. The faults of a round break different parts.
	parts string
	// fits says which configs it can happen to. Nil is all.
	fits func(config) bool
	// sparesItems says that it is none of the items' business, so their keys must go as ever.
	sparesItems bool
	begin       func(*world) (end func())
}

// These two accompany other faults, so that those meet a sweep under way, or a queue in use.
var (
	truncate = fault{name: "truncate a table", parts: "rows", sparesItems: true, begin: func(w *world) func() {
		w.sql("TRUNCATE offer")
		return func() {}
	}}
	refuseKeys = fault{name: "refuse keys by ACL", parts: "ACL", begin: func(w *world) func() {
		w.cache.allow("*[0-4]")
		return func() { w.cache.allow("*") }
	}}
)

var killLeader = fault{name: "kill the leader", parts: "workers", begin: func(w *world) func() { return w.kill(w.workers[w.leader].Process) }}

var workerFaults = []fault{
	killLeader,
	{name: "kill the standby", parts: "workers", begin: func(w *world) func() { return w.kill(w.workers[1-w.leader].Process) }},
	{name: "kill both workers", parts: "workers", begin: func(w *world) func() { return w.kill(w.workers[0].Process, w.workers[1].Process) }},
	{name: "freeze the leader", parts: "workers", begin: func(w *world) func() { return w.freeze(w.workers[w.leader].Process) }},
	{name: "freeze the standby", parts: "workers", begin: func(w *world) func() { return w.freeze(w.workers[1-w.leader].Process) }},
	{name: "stop the leader", parts: "workers", begin: func(w *world) func() {
		w.workers[w.leader].Stop(w.t)
		return func() { w.workers[w.leader].Start(w.t) }
	}},
	{name: "return on new machines, without the checkpoint", parts: "workers Redis", begin: returnElsewhere},
}

// returnElsewhere loses the state files too, so only the policy's other keys in Redis show that it has run before.
func returnElsewhere(w *world) func() {
	start := w.kill(w.workers[0].Process, w.workers[1].Process)
	return func() {
		for _, worker := range w.workers {
			require.NoError(w.t, os.RemoveAll(worker.File+".state"))
		}
		for _, master := range w.cache.masters() {
			for _, key := range master.Client.Keys(ctx, "unstale:*:checkpoint").Val() {
				master.Client.Del(ctx, key)
			}
		}
		start()
	}
}

var mysqlFaults = []fault{
	{name: "cut off MySQL", parts: "MySQL", begin: func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.mysqlLink) }},
	{name: "black-hole MySQL", parts: "MySQL", begin: func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.mysqlLink) }},
	{name: "freeze MySQL", parts: "MySQL", begin: func(w *world) func() { return w.freeze(w.primary.Process) }},
	{name: "kill MySQL", parts: "MySQL", begin: func(w *world) func() { return w.kill(w.primary.Process) }},
	{name: "switch MySQL over", parts: "MySQL", fits: func(c config) bool { return c.failover == lossless }, begin: switchOver},
	{name: "fail MySQL over, losing writes", parts: "MySQL", fits: func(c config) bool { return c.failover == lossy }, begin: failOver},
}

func switchOver(w *world) func() {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.replica.AwaitCaughtUp(w.t, w.primary)
	w.promote()
	w.replica.Follow(w.t, w.primary)
	return func() {}
}

func failOver(w *world) func() {
	w.replica.AwaitCaughtUp(w.t, w.primary)
	w.replica.Exec(w.t, "", "STOP REPLICA IO_THREAD")
	return func() {
		w.primary.Kill(w.t)
		w.promote()
		w.replica.Start(w.t)
		w.replica.Follow(w.t, w.primary)
	}
}

func (w *world) promote() {
	w.replica.Promote(w.t)
	w.primary, w.replica = w.replica, w.primary
	w.usePrimary()
}

func hasBroker(c config) bool { return c.rabbit }

var brokerFaults = []fault{
	{name: "cut off RabbitMQ", parts: "broker", fits: hasBroker, begin: func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.brokerLink) }},
	{name: "black-hole RabbitMQ", parts: "broker", fits: hasBroker, begin: func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.brokerLink) }},
	{name: "kill RabbitMQ", parts: "broker", fits: hasBroker, begin: func(w *world) func() {
		w.broker.AwaitQueuesStored(w.t)
		return w.kill(w.broker.Process)
	}},
	{name: "replace RabbitMQ with an empty one", parts: "broker", fits: hasBroker, begin: func(w *world) func() {
		start := w.kill(w.broker.Process)
		require.NoError(w.t, os.RemoveAll(filepath.Join(w.broker.Dir, "data")))
		return start
	}},
}

func (w *world) kill(processes ...*testbed.Process) (start func()) {
	for _, p := range processes {
		p.Kill(w.t)
	}
	return func() {
		for _, p := range processes {
			p.Start(w.t)
		}
	}
}

func (w *world) freeze(p *testbed.Process) (thaw func()) {
	p.Freeze(w.t)
	return func() { p.Thaw(w.t) }
}

func (w *world) sever(how func(*testbed.Proxy, testbed.T), links ...*testbed.Proxy) (heal func()) {
	for _, link := range links {
		how(link, w.t)
	}
	return func() {
		for _, link := range links {
			link.Heal(w.t)
		}
	}
}
