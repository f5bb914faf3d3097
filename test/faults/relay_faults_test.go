package faults

import "github.com/unstale/unstale/test/testbed"

// member is the tenant, and the account that can only SELECT, of workers that read through a relay.
const member = "member"

func viaRelay(c config) bool { return c.viaRelay }

var relayFaults = []fault{
	{name: "kill the leading relay", parts: "relay", fits: viaRelay, begin: func(w *world) func() { return w.kill(w.leadingRelay.Process) }},
	{name: "freeze the leading relay", parts: "relay", fits: viaRelay, begin: func(w *world) func() { return w.freeze(w.leadingRelay.Process) }},
	{name: "stop the leading relay", parts: "relay", fits: viaRelay, begin: func(w *world) func() {
		relay := w.leadingRelay
		relay.Stop(w.t)
		return func() { relay.Start(w.t) }
	}},
	{name: "kill both relays", parts: "relay", fits: viaRelay, begin: func(w *world) func() {
		return w.kill(w.shared.Relays[0].Process, w.shared.Relays[1].Process)
	}},
	{name: "cut off the relays", parts: "relay", fits: viaRelay, begin: func(w *world) func() { return w.sever((*testbed.Proxy).Cut, w.relayLinks...) }},
	{name: "black-hole the relays", parts: "relay", fits: viaRelay, begin: func(w *world) func() {
		return w.sever((*testbed.Proxy).BlackHole, w.relayLinks...)
	}},
	{name: "take the grant away", parts: "relay", fits: viaRelay, begin: func(w *world) func() {
		grant := func(database string) {
			w.shared.Spec.Grants[0].Databases = []string{database}
			w.shared.Rewrite(w.t)
		}
		grant("another")
		return func() { grant(w.database) }
	}},
}

func (w *world) startRelays() {
	if !w.viaRelay {
		return
	}
	for _, server := range []*testbed.MySQL{w.primary, w.replica} {
		if server != nil {
			server.AddReader(w.t, testbed.Secrets(), member, w.database)
		}
	}
	w.shared = testbed.NewSharedSource(w.t, "main", w.mysqlLink.Address)
	w.shared.Spec.MySQL.LosslessFailover = w.failover == lossless
	w.shared.Grant(member, w.database)
	for range 2 {
		w.relayLinks = append(w.relayLinks, testbed.StartProxy(w.t, w.shared.StartRelay(w.t).Address))
	}
}
