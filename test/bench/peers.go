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

// peers runs Canal, Debezium, the baseline and unstale on one server, which is MySQL 8.0 for Canal's sake. Each peer keeps its JVM from first to last,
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
	var baselinePeak, ourPeak float64
	// round gives the rates of Redis alone, of each peer, of the baseline, and of unstale.
	round := func(transactions int, update string) []float64 {
		rewind, from := l.bookmark(l.single, spec), l.gtids()
		l.loop(transactions, update)
		rates := []float64{l.unlink()}
		for _, peer := range peers {
			rates = append(rates, l.timeDeletes(l.single, func() { l.empty(l.single) }, "product:", products, func() { peer.Thaw(l.t) }))
			peer.Freeze(l.t)
		}
		started := func(peak *float64, start func() *testbed.Process) {
			var process *testbed.Process
			rates = append(rates, l.timeDeletes(l.single, rewind, "product:", products, func() { process = start() }))
			*peak = max(*peak, l.mebibytes(process, "VmHWM"))
			process.Kill(l.t)
		}
		started(&baselinePeak, func() *testbed.Process { return l.startBaseline(from) })
		started(&ourPeak, func() *testbed.Process { return l.startUnstale(spec).Process })
		return rates
	}
	round(products/1000, bulkUpdate) // which warms the JVMs up
	for _, load := range []struct {
		name, update string
		transactions int
	}{{"bulk", bulkUpdate, products / 1000}, {"one-row", oneRowUpdate, products}} {
		rates := mediansOf(func() []float64 { return round(load.transactions, load.update) })
		fmt.Printf("%-8s rows/s: Redis alone %.0f, Canal %.0f, Debezium %.0f, baseline %.0f, unstale %.0f: %.1f x the fastest other, %.0f%% of Redis\n",
			load.name, rates[0], rates[1], rates[2], rates[3], rates[4], rates[4]/slices.Max(rates[1:4]), 100*rates[4]/rates[0])
	}

	var contenders []contender
	for i, peer := range peers {
		contenders = append(contenders, contender{names[i], func() func() {
			peer.Thaw(l.t)
			return func() { peer.Freeze(l.t) }
		}})
	}
	l.compareLatency(append(contenders, l.baseline(), l.ourselves()))

	fmt.Printf("peak MiB: Canal %.0f, Debezium %.0f, baseline %.0f, unstale %.0f\n",
		l.mebibytes(peers[0], "VmHWM"), l.mebibytes(peers[1], "VmHWM"), baselinePeak, ourPeak)
}
