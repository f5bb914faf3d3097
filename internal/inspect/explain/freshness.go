package explain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/redisview"
	"github.com/unstale/unstale/internal/policy"
)

// Freshness says whether all changes have reached a rule's keys, as the syncer last wrote to the key's master.
type Freshness struct {
	Fresh bool `json:"fresh"`
	// Staleness is absent when unknown.
	Staleness string `json:"staleness,omitempty"`
	Message   string `json:"message"`
}

// record is a master's contract.Freshness, with the master's time. If unknown is set, it says why the record does not count.
type record struct {
	contract.Freshness

	now     time.Time
	unknown string
}

func readRecord(ctx context.Context, view *redisview.View, p *policy.Policy, key string) (r record) {
	switch {
	case p.Spec.Suspend:
		return record{unknown: "spec.suspend is true, so no key is deleted"}
	case p.Spec.DryRun:
		return record{unknown: "spec.dryRun is true, so no key is deleted"}
	}
	// Only a Cluster needs the settings. Without them, the record seems gone.
	settings, _ := contract.ParseSettings([]byte(view.Client.Get(ctx, contract.SettingsKey(p.StateID())).Val()))
	slot := keyspace.Slot(key)
	master, err := view.MasterOf(ctx, key)
	var text []byte
	if err == nil {
		text, err = master.Get(ctx, settings.Masters.FreshnessKey(p.StateID(), slot)).Bytes()
	}
	if err == nil {
		r.now, err = master.Time(ctx).Result()
	}
	switch {
	case errors.Is(err, redis.Nil):
		r.unknown = fmt.Sprintf("no syncer has written its freshness to this Redis under the state ID %q; start one, or check the namespace", p.StateID())
	case err != nil:
		r.unknown = view.Explain(err).Error()
	case json.Unmarshal(text, &r.Freshness) != nil || r.Format != contract.FreshnessFormat:
		r.unknown = "the freshness record has another format; use the unstale of the syncer's release"
	case !slices.ContainsFunc(r.Slots, func(span [2]int) bool { return span[0] <= slot && slot <= span[1] }),
		!slices.Contains([]string{"", master.InfoMap(ctx, "replication").Item("Replication", "master_replid")}, r.ReplicationID):
		r.unknown = "the key's master has changed since the syncer last wrote its freshness; unstale status says more"
	}
	return r
}

func (r record) of(rule string) Freshness {
	millis, known := r.Rules[rule]
	if r.unknown != "" {
		return Freshness{Message: r.unknown}
	} else if !known {
		return Freshness{Message: "the syncer does not run this rule, as after a refused edit, or does not know its staleness; unstale status says why"}
	}
	age, bound := max(r.now.Sub(time.UnixMilli(millis)), 0).Round(time.Millisecond), time.Duration(r.MaxStalenessMillis)*time.Millisecond
	if age > bound {
		return Freshness{Staleness: age.String(), Message: fmt.Sprintf("changes of the last %s may not have reached the rule's keys; unstale status says why", age.Round(time.Second))}
	}
	return Freshness{true, age.String(), fmt.Sprintf("every change that is older than %s has reached the rule's keys", bound)}
}
