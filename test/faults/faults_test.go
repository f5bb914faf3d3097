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
	// part is what it breaks. The faults of a round break different parts.
	part string
	// fits says which configs it can happen to. Nil is all.
	fits  func(config) bool
	begin func(*world) (end func())
}

// These two accompany other faults, so that those meet a sweep under way, or a queue in use.
var (
	truncate = fault{"truncate a table", "rows", nil, func(w *world) func() {
		w.sql("TRUNCATE offer")
		return func() {}
	}}
	refuseKeys = fault{"refuse keys by ACL", "ACL", nil, func(w *world) func() {
		w.cache.allow("*[0-4]")
		return func() { w.cache.allow("*") }
	}}
)

var killLeader = fault{"kill the leader", "workers", nil, func(w *world) func() { return w.kill(w.workers[w.leader].Process) }}

var workerFaults = []fault{
	killLeader,
	{"kill the standby", "workers", nil, func(w *world) func() { return w.kill(w.workers[1-w.leader].Process) }},
	{"kill both workers", "workers", nil, func(w *world) func() { return w.kill(w.workers[0].Process, w.workers[1].Process) }},
	{"freeze the leader", "workers", nil, func(w *world) func() { return w.freeze(w.workers[w.leader].Process) }},
	{"freeze the standby", "workers", nil, func(w *world) func() { return w.freeze(w.workers[1-w.leader].Process) }},
	{"stop the leader", "workers", nil, func(w *world) func() {
		w.workers[w.leader].Stop(w.t)
		return func() { w.workers[w.leader].Start(w.t) }
	}},
}

var mysqlFaults = []fault{
	{"cut off MySQL", "MySQL", nil, func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.mysqlLink) }},
	{"black-hole MySQL", "MySQL", nil, func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.mysqlLink) }},
	{"freeze MySQL", "MySQL", nil, func(w *world) func() { return w.freeze(w.primary.Process) }},
	{"kill MySQL", "MySQL", nil, func(w *world) func() { return w.kill(w.primary.Process) }},
	{"switch MySQL over", "MySQL", func(c config) bool { return c.failover == lossless }, switchOver},
	{"fail MySQL over, losing writes", "MySQL", func(c config) bool { return c.failover == lossy }, failOver},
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
	{"cut off RabbitMQ", "RabbitMQ", hasBroker, func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.brokerLink) }},
	{"black-hole RabbitMQ", "RabbitMQ", hasBroker, func(w *world) func() { return w.sever((*testbed.Proxy).BlackHole, w.brokerLink) }},
	{"kill RabbitMQ", "RabbitMQ", hasBroker, func(w *world) func() {
		w.broker.AwaitQueuesStored(w.t)
		return w.kill(w.broker.Process)
	}},
	{"replace RabbitMQ with an empty one", "RabbitMQ", hasBroker, func(w *world) func() {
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
