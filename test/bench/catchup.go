package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	productKey   = "product:#{id}"
	bulkUpdate   = "UPDATE product SET stock = stock + 1 WHERE id BETWEEN i * 1000 + 1 AND i * 1000 + 1000"
	oneRowUpdate = "UPDATE product SET stock = stock + 1 WHERE id = i + 1"
	// A wait of this length between two looks at Redis takes little from it.
	pollInterval = 2 * time.Millisecond
)

func (l *lab) bulk() { l.compare(products/1000, bulkUpdate) }

func (l *lab) oneRow() { l.compare(products, oneRowUpdate) }

// compare changes every product while nobody listens, and then times the catching up.
func (l *lab) compare(transactions int, update string) {
	spec := l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey)
	l.sql("FLUSH BINARY LOGS")
	rewind, from := l.bookmark(l.single, spec), l.gtids()
	l.loop(transactions, update)
	file, size := l.mysql.Head(l.t)

	names := []string{"MySQL to a draining socket", "Redis, UNLINK of 1,000 keys", "baseline (canal)", "unstale, Delete"}
	measurements := []func() float64{
		func() float64 { return l.drain(file, size) },
		l.unlink,
		func() float64 {
			return l.catchUp(l.single, rewind, "product:", products, func() *testbed.Process { return l.startBaseline(from) })
		},
		l.catchingUp(l.single, rewind, "product:", products, spec),
	}
	if *otherPath != "" {
		start := func() *testbed.Process {
			return testbed.StartUnstaleBinary(l.t, *otherPath, testbed.PolicyYAML(l.t, spec, testbed.Secrets())).Process
		}
		names = append(names, "the other build, Delete")
		measurements = append(measurements, func() float64 { return l.catchUp(l.single, rewind, "product:", products, start) })
	}
	rates := medians(measurements...)
	for i, name := range names {
		fmt.Printf("%-32s %10.0f rows/s %6.1f x baseline\n", name, rates[i], rates[i]/rates[2])
	}
}

func (l *lab) variants() {
	cluster := testbed.StartCluster(l.t, 3, 0)
	clustered := cache{cluster.Spec(), cluster.Client, cluster.Nodes}
	plain := l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey)
	inCluster := l.spec(clustered, v1alpha1.StrategyDelete, "product", productKey)
	rewind, rewindCluster := l.bookmark(l.single, plain), l.bookmark(clustered, inCluster)
	l.loop(products/1000, bulkUpdate)
	rates := medians(
		l.catchingUp(l.single, rewind, "product:", products, l.spec(l.single, v1alpha1.StrategyDoubleDelete, "product", productKey)),
		l.catchingUp(l.single, rewind, "product:sku-", products, l.spec(l.single, v1alpha1.StrategyDelete, "product", "product:#{lower(sku)}")),
		l.catchingUp(clustered, rewindCluster, "product:", products, inCluster),
	)
	for _, node := range cluster.Nodes {
		node.Kill(l.t)
	}

	const watched = products / 10
	l.sql("SET sql_log_bin = 0; CREATE TABLE other LIKE product; INSERT INTO other SELECT * FROM product WHERE id <= 950")
	rewind = l.bookmark(l.single, plain)
	l.loop(watched/50, "UPDATE other SET stock = stock + 1; UPDATE product SET stock = stock + 1 WHERE id BETWEEN i * 50 + 1 AND i * 50 + 50")
	rates = append(rates, 20*medians(l.catchingUp(l.single, rewind, "product:", watched, plain))[0])

	for i, name := range []string{"DoubleDelete, first deletes", "a CEL key", "Cluster of 3 masters", "95% of rows unwatched"} {
		fmt.Printf("%-32s %10.0f rows/s\n", name, rates[i])
	}
}

func (l *lab) catchingUp(in cache, rewind func(), prefix string, keys int, spec v1alpha1.PolicySpec) func() float64 {
	return func() float64 {
		return l.catchUp(in, rewind, prefix, keys, func() *testbed.Process { return l.startUnstale(spec).Process })
	}
}

// catchUp is timeDeletes for a process that is started for it.
func (l *lab) catchUp(in cache, rewind func(), prefix string, keys int, start func() *testbed.Process) float64 {
	var process *testbed.Process
	defer func() { process.Kill(l.t) }()
	return l.timeDeletes(in, rewind, prefix, keys, func() { process = start() })
}

// timeDeletes returns the keys deleted a second, from when the first are seen gone until all are. Start-up is not in it.
func (l *lab) timeDeletes(in cache, rewind func(), prefix string, keys int, start func()) float64 {
	rewind()
	own := in.size()
	l.fill(in, prefix, keys)

	type sample struct {
		at   time.Time
		left int
	}
	samples := make(chan sample, 2)
	await := func(atMost int) {
		deadline := time.Now().Add(testbed.Patience)
		left := in.size() - own
		for ; left > atMost && time.Now().Before(deadline); left = in.size() - own {
			time.Sleep(pollInterval)
		}
		samples <- sample{time.Now(), left}
	}
	// unstale adds a few keys of its own while it runs.
	const slack = 10
	go func() {
		await(keys - slack)
		await(slack)
	}()
	start()
	first, last := <-samples, <-samples
	require.LessOrEqual(l.t, last.left, slack, "keys were left")
	return float64(first.left-last.left) / last.at.Sub(first.at).Seconds()
}

// drain reads a binlog file of all products' changes from the server, and looks at none of it.
func (l *lab) drain(file string, size uint64) float64 {
	conn, err := client.Connect(l.mysql.Address, testbed.User, testbed.Password, "")
	require.NoError(l.t, err)
	defer conn.Close()
	_, err = conn.Execute("SET @source_binlog_checksum = 'CRC32'")
	require.NoError(l.t, err)

	const headerSize, firstEvent, serverID = 4, 4, 4242
	request := append(make([]byte, headerSize), mysql.COM_BINLOG_DUMP)
	request = binary.LittleEndian.AppendUint32(request, firstEvent)
	request = binary.LittleEndian.AppendUint16(request, 0)
	request = binary.LittleEndian.AppendUint32(request, serverID)
	conn.ResetSequence()
	began := time.Now()
	require.NoError(l.t, conn.WritePacket(append(request, file...)))
	for buffer := make([]byte, 1<<20); size > 0; size -= min(size, uint64(len(buffer))) {
		_, err = io.ReadFull(conn.Conn.Conn, buffer[:min(size, uint64(len(buffer)))])
		require.NoError(l.t, err)
	}
	return products / time.Since(began).Seconds()
}

func (l *lab) unlink() float64 {
	l.empty(l.single)
	l.fill(l.single, "product:", products)
	keys := make([]string, products)
	for i := range keys {
		keys[i] = "product:" + strconv.Itoa(i+1)
	}
	began := time.Now()
	for ; len(keys) > 0; keys = keys[1000:] {
		require.EqualValues(l.t, 1000, l.single.client.Unlink(ctx, keys[:1000]...).Val())
	}
	return products / time.Since(began).Seconds()
}
