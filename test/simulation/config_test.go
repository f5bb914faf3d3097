package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/test/simulation/simsource"
)

const (
	secondDeleteDelay = 700 * time.Millisecond
	// maxStaleness is short, so that most faults outlast it.
	maxStaleness = 3 * time.Second
	// Keys have one of this many hash tags, so that a moved slot takes several along.
	shelves = 8
)

// tables holds the number of ids in each table that has a rule. Only offer is ever truncated.
var tables = map[string]int{"item": 96, "offer": 8, "label": 8}

// The keys of a label are found by a lookup in this table, whose rows never change.
const relatedTable = "shelf"

func keyOf(r simsource.Row) string { return fmt.Sprintf("%s:{%d}:%d", r.Table, r.ID%shelves, r.ID) }

// workload is a strategy, and the readers that it promises to cope with.
type workload string

const (
	// single is Delete, with readers that take no time.
	single workload = "single"
	// plain is DoubleDelete, with readers that are late by less than the delay.
	plain workload = "plain"
	// leased is the same with leases, and readers that are late by up to three times the delay.
	leased workload = "leased"
	// refreshed is Refresh with a warm-up that runs again and again, and readers as in plain.
	refreshed workload = "refreshed"
)

type config struct {
	cluster bool
	// ownQueue puts the retry queue in a second Redis.
	ownQueue bool
	workload workload
}

// configOf goes through all sixteen as the seed rises.
func configOf(seed uint64) config {
	return config{cluster: seed%2 == 1, ownQueue: seed/2%2 == 1, workload: []workload{plain, leased, refreshed, single}[seed/4%4]}
}

// policy has the CRD's defaults spelt out, but for a queue so small that it fills up.
func (c config) policy(target, queue []string) *policy.Policy {
	duration := func(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }
	spec := v1alpha1.PolicySpec{
		Target:       v1alpha1.Target{Redis: v1alpha1.RedisTarget{Redis: v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: target}}},
		Strategy:     v1alpha1.Strategy{Type: v1alpha1.StrategyDoubleDelete, SecondDeleteDelay: duration(secondDeleteDelay)},
		MaxStaleness: duration(maxStaleness),
		Sweep:        v1alpha1.Sweep{KeysPerSecond: 500},
		Retry: v1alpha1.Retry{
			MaxAttempts: 4, InitialBackoff: duration(100 * time.Millisecond), MaxBackoff: duration(time.Second),
			Queue:       v1alpha1.RetryQueue{MaxEntries: 8},
			DeadLetters: v1alpha1.DeadLetters{MaxEntries: 8, RetryInterval: duration(2 * time.Second)},
		},
	}
	if c.cluster {
		spec.Target.Redis.Mode = v1alpha1.RedisCluster
	}
	if c.ownQueue {
		spec.Retry.Queue.Redis = &v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: queue}
	}
	for _, table := range slices.Sorted(maps.Keys(tables)) {
		key := fmt.Sprintf("%s:{#{id %% %d}}:#{id}", table, shelves)
		rule := v1alpha1.Rule{Name: table, Database: simsource.Name, Table: table, Keys: []string{key}, Leases: c.workload == leased}
		if table == "label" {
			rule.Keys, rule.Lookups = nil, []v1alpha1.Lookup{{Table: relatedTable, Match: map[string]string{"id": "id"}, Keys: rule.Keys, MaxRows: 100}}
		} else if c.workload == refreshed {
			rule.Keys, rule.Values = nil, []v1alpha1.Value{{Key: key, Format: v1alpha1.FormatText, Columns: []string{"version"}}}
		}
		// A warm-up of the items could make up for a lost delete.
		if c.workload == refreshed && table == "offer" {
			rule.WarmUp = &v1alpha1.WarmUp{RowsPerSecond: 40, Schedule: "@every 3s"}
		}
		spec.Rules = append(spec.Rules, rule)
	}
	switch c.workload {
	case single:
		spec.Strategy.Type = v1alpha1.StrategyDelete
	case refreshed:
		spec.Strategy.Type = v1alpha1.StrategyRefresh
	}
	return &policy.Policy{CacheConsistencyPolicy: &v1alpha1.CacheConsistencyPolicy{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: spec}}
}
