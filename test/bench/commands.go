package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// edit times from saving the file of unstale run until a new rule has deleted the key of a change.
func (l *lab) edit() {
	l.empty(l.single)
	u, edits := l.startUnstale(l.spec(l.single, v1alpha1.StrategyDoubleDelete, "product", productKey)), 0
	u.AwaitReady(l.t)
	took := medians(func() float64 {
		edits++
		prefix := fmt.Sprintf("edit%d:", edits)
		l.fill(l.single, prefix, 1)
		began := time.Now()
		u.Rewrite(l.t, testbed.PolicyYAML(l.t, l.spec(l.single, v1alpha1.StrategyDoubleDelete, "product", prefix+"#{id}"), testbed.Secrets()))
		testbed.Eventually(l.t, "the edit is in effect", func() bool { return strings.Count(u.Logs(), "is in effect") == edits })
		l.sql("UPDATE product SET stock = stock + 1 WHERE id = 1")
		l.awaitGone(prefix + "1")
		return time.Since(began).Seconds()
	})
	fmt.Printf("from saving to a delete under the new spec %.2f s\n", took[0])
	u.Kill(l.t)
}

// audit times unstale audit, at its default pace, on keys that hold three columns as JSON.
func (l *lab) audit() {
	const keys = 200_000
	l.empty(l.single)
	rows, err := testbed.Lines(l.mysql.Open(l.t, l.database),
		fmt.Sprint("SELECT JSON_OBJECT('sku', sku, 'title', title, 'price', price) FROM product ORDER BY id LIMIT ", keys))
	require.NoError(l.t, err)
	pipe := l.single.client.Pipeline()
	for i, value := range rows {
		pipe.Set(ctx, fmt.Sprint("product:", i+1), value, 0)
	}
	_, err = pipe.Exec(ctx)
	require.NoError(l.t, err)
	spec := l.spec(l.single, v1alpha1.StrategyDelete, "product", productKey)
	file := l.mysql.Write(l.t, "policy.yaml", testbed.PolicyYAML(l.t, spec, testbed.Secrets()))
	rate := medians(func() float64 {
		began := time.Now()
		report, err := exec.Command(testbed.Binary(l.t), "audit", "-f", file).Output()
		require.NoError(l.t, err)
		require.Contains(l.t, string(report), fmt.Sprintf("0 stale, %d fresh", keys))
		return keys / time.Since(began).Seconds()
	})
	fmt.Printf("%.0f keys a second\n", rate[0])
}
