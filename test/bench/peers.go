package main

import (
	"fmt"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// peerJVM is the collector with the best throughput, on a heap past which neither peer gains.
var peerJVM = []string{"-XX:+UseParallelGC", "-Xmx256m"}

// Canal's parallel parser is the slower on two cores.
var peerSettings = map[string]map[string]string{
	"canal": {"parallel": "false"},
	"debezium": {
		"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "1", "record.processing.threads": "1",
		"include.schema.changes": "false", "tombstones.on.delete": "false", "connect.keep.alive": "false",
	},
}

// peers runs Canal, Debezium and unstale on one server, which is MySQL 8.0 for Canal's sake. Each peer keeps its JVM from first to last,
// and is frozen while it is not its turn.
func (l *lab) peers() {
	l.mysql.Freeze(l.t)
	defer l.mysql.Thaw(l.t)
	l = newLab(l.t, testbed.MySQL80)
	defer l.mysql.Kill(l.t)
	names := []string{"canal", "debezium"}
	var peers []*testbed.Process
	for _, name := range names {
		peer := brokerbed.Peer{
			Name: name, MySQL: l.mysql, Database: l.database, Redis: l.single.masters[0].Address, KeyPrefix: "product:", JVM: peerJVM, Settings: peerSettings[name],
		}.Start(l.t)
		defer peer.Kill(l.t)
		peer.Freeze(l.t)
		peers = append(peers, peer)
	}
	spec := l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey)
	var ourPeak float64
	// round gives the rates of Redis alone, of each peer, and of unstale.
	round := func(transactions int, update string) []float64 {
		rewind := l.bookmark(l.single, spec)
		l.loop(transactions, update)
		rates := []float64{l.unlink()}
		for _, peer := range peers {
			rates = append(rates, l.timeDeletes(l.single, func() { l.empty(l.single) }, "product:", products, func() { peer.Thaw(l.t) }))
			peer.Freeze(l.t)
		}
		var u *testbed.Unstale
		rates = append(rates, l.timeDeletes(l.single, rewind, "product:", products, func() { u = l.startUnstale(spec) }))
		ourPeak = max(ourPeak, l.mebibytes(u.Process, "VmHWM"))
		u.Kill(l.t)
		return rates
	}
	round(products/1000, bulkUpdate) // which warms the JVMs up
	for _, load := range []struct {
		name, update string
		transactions int
	}{{"bulk", bulkUpdate, products / 1000}, {"one-row", oneRowUpdate, products}} {
		rates := mediansOf(func() []float64 { return round(load.transactions, load.update) })
		fmt.Printf("%-8s rows/s: Redis alone %.0f, Canal %.0f, Debezium %.0f, unstale %.0f: %.1f x the faster peer, %.0f%% of Redis\n",
			load.name, rates[0], rates[1], rates[2], rates[3], rates[3]/max(rates[1], rates[2]), 100*rates[3]/rates[0])
	}

	var contenders []contender
	for i, peer := range peers {
		contenders = append(contenders, contender{names[i], func() func() {
			peer.Thaw(l.t)
			return func() { peer.Freeze(l.t) }
		}})
	}
	l.compareLatency(append(contenders, l.ourselves()))

	peaks := []float64{l.mebibytes(peers[0], "VmHWM"), l.mebibytes(peers[1], "VmHWM")}
	fmt.Printf("peak MiB: Canal %.0f, Debezium %.0f, unstale %.0f: %.2f x the smaller peer\n", peaks[0], peaks[1], ourPeak, ourPeak/slices.Min(peaks))
}
