package main

import (
	"fmt"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	hugeTransaction = 5_000_000
	idleTime        = 10 * time.Second
)

func (l *lab) mebibytes(p *testbed.Process, field string) float64 {
	return l.number(l.procFields(p.PID(), "status", field+":")[0]) / 1024
}

// memory reports the peak resident size under the default strategy, which keeps second deletes in memory, and under Delete.
func (l *lab) memory() {
	l.sql("CREATE TABLE item (id BIGINT PRIMARY KEY, body MEDIUMBLOB)")
	spec := l.spec(l.single, v1alpha1.StrategyDoubleDelete, "item", "item:#{id}")
	insert := func(rows int) string {
		return fmt.Sprintf(`INSERT INTO item (id) SELECT p.id + %d * (copies.id - 1) FROM product p, (SELECT id FROM product WHERE id <= %d) copies
			ORDER BY copies.id, p.id`, products, rows/products)
	}
	var rewind func()
	for _, load := range []struct {
		name, sql    string
		frozen, once bool
	}{
		{name: "one transaction of 500,000 rows", sql: insert(hugeTransaction / 10)},
		{name: "the same under Delete", once: true},
		{name: "one of 5,000,000 rows", sql: insert(hugeTransaction)},
		{name: "the same while Redis is frozen", frozen: true},
		{name: "the same under Delete", once: true},
		{name: "300 rows of 1 MB", sql: "INSERT INTO item SELECT id, REPEAT(SHA2(id, 256), 16384) FROM product WHERE id <= 300"},
		{name: "the same, compressed", sql: "SET binlog_transaction_compression = ON; INSERT INTO item SELECT id, REPEAT(SHA2(id, 256), 16384) FROM product WHERE id <= 300"},
	} {
		if load.sql != "" {
			l.sql("TRUNCATE item")
			rewind = l.bookmark(l.single, spec)
			l.sql(load.sql)
		}
		spec := spec
		if load.once {
			spec.Strategy.Type = v1alpha1.StrategyDelete
		}
		var peaks []float64
		took := medians(func() float64 {
			rewind()
			u := l.startUnstale(spec)
			defer u.Kill(l.t)
			u.AwaitReady(l.t)
			began := time.Now()
			if load.frozen {
				l.single.masters[0].Freeze(l.t)
				time.Sleep(5 * time.Second)
				l.single.masters[0].Thaw(l.t)
			}
			u.Await(l.t, "the first deletes are done", func(status v1alpha1.PolicyStatus) bool { return status.Lag != nil && status.Lag.Duration == 0 })
			took := time.Since(began).Seconds()
			u.AwaitSettled(l.t, l.mysql)
			peaks = append(peaks, l.mebibytes(u.Process, "VmHWM"))
			return took
		})
		fmt.Printf("%-34s peak %4.0f MiB, no lag after %.2f s\n", load.name, quantile(peaks, 0.5), took[0])
	}
}

func (l *lab) idle() {
	l.empty(l.single)
	u := l.startUnstale(l.spec(l.single, v1alpha1.StrategyDoubleDelete, "product", productKey))
	defer u.Kill(l.t)
	u.AwaitSettled(l.t, l.mysql)
	// Clock ticks, which Linux gives in hundredths of a second.
	cpuTicks := func() float64 {
		fields := l.procFields(u.PID(), "stat", ") ")
		return l.number(fields[11]) + l.number(fields[12])
	}
	queries := func() float64 {
		var name, value string
		_ = l.mysql.Root.QueryRow("SHOW GLOBAL STATUS LIKE 'Questions'").Scan(&name, &value)
		return l.number(value)
	}
	var rates, sizes, private []float64
	cpu := medians(func() float64 {
		ticks, asked := cpuTicks(), queries()
		time.Sleep(idleTime)
		rates, sizes = append(rates, (queries()-asked-1)/idleTime.Seconds()), append(sizes, l.mebibytes(u.Process, "VmRSS"))
		private = append(private, l.mebibytes(u.Process, "RssAnon"))
		return (cpuTicks() - ticks) / idleTime.Seconds()
	})
	fmt.Printf("%.0f MiB resident (%.0f besides the program's own pages), %.1f%% of a core, %.1f queries a second on the source\n",
		quantile(sizes, 0.5), quantile(private, 0.5), cpu[0], quantile(rates, 0.5))
}

// startUp times from the start of the process until it streams, and takes its size once it has deleted a key.
func (l *lab) startUp() {
	binaries := []string{testbed.Binary(l.t)}
	if *otherPath != "" {
		binaries = append(binaries, *otherPath)
	}
	policy := testbed.PolicyYAML(l.t, l.spec(l.single, v1alpha1.StrategyDoubleDelete, "product", productKey), testbed.Secrets())
	figures := mediansOf(func() (figures []float64) {
		for _, binary := range binaries {
			l.empty(l.single)
			l.fill(l.single, "product:", 1)
			began := time.Now()
			u := testbed.StartUnstaleBinary(l.t, binary, policy)
			u.AwaitReady(l.t)
			took := time.Since(began)
			l.sql("UPDATE product SET stock = stock + 1 WHERE id = 1")
			u.AwaitSettled(l.t, l.mysql)
			figures = append(figures, took.Seconds()*1000, l.mebibytes(u.Process, "VmRSS"), l.mebibytes(u.Process, "RssAnon"))
			u.Kill(l.t)
		}
		return figures
	})
	for i, name := range []string{"unstale", "the other build"}[:len(binaries)] {
		fmt.Printf("%-16s ready after %.0f ms, %.1f MiB resident (%.1f besides the program's own pages)\n", name, figures[3*i], figures[3*i+1], figures[3*i+2])
	}
}
