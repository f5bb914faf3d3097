// Package contract holds the names and formats in Redis on which the workers and the applications' clients agree.
package contract

import (
	"encoding/json"
	"fmt"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

// SettingsFormat rises only for a change that an older client must not overlook. Fields may be added without it.
const SettingsFormat = 1

// Settings are the parts of a policy that clients need. The syncer keeps them in Redis as JSON.
type Settings struct {
	Format int `json:"format"`
	// TTL is nil if the policy sets none.
	TTL *TTL `json:"ttl,omitempty"`
	// QueueElsewhere says that the retry queue is not in the target Redis.
	QueueElsewhere bool            `json:"queueElsewhere,omitempty"`
	Rules          map[string]Rule `json:"rules"`
	// Keys tells the keys of the rules with leases from all others. The first pattern that fits a key decides.
	Keys []KeyPattern `json:"keys,omitempty"`
	// Masters is set only for a Cluster.
	Masters Masters `json:"masters,omitempty"`
}

// KeyPattern says whose the keys are that fit it.
type KeyPattern struct {
	// Regexp fits a whole key, with each byte as one character and with the dot matching all.
	Regexp string `json:"regexp"`
	// Rule is empty for keys that clients must leave alone.
	Rule string `json:"rule,omitempty"`
	// Ambiguous keys may be somebody else's too, so a client must not turn a write of one into a delete.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// Master says where one master of a Cluster holds its Freshness.
type Master struct {
	// Slots are ranges, first and last.
	Slots     [][2]int `json:"slots"`
	Freshness string   `json:"freshness"`
}

// Masters are those of a Cluster, or none for any other Redis.
type Masters []Master

// FreshnessKey names the record that speaks of a slot. A name that is out of date only makes the record seem gone.
func (m Masters) FreshnessKey(stateID string, slot int) string {
	for _, master := range m {
		for _, span := range master.Slots {
			if span[0] <= slot && slot <= span[1] {
				return master.Freshness
			}
		}
	}
	return keyspace.State(stateID, FreshnessName)
}

// Rule is what a rule offers its readers.
type Rule struct {
	Leases bool `json:"leases,omitempty"`
	Copies int  `json:"copies,omitempty"`
	Filter bool `json:"filter,omitempty"`
}

// PoliciesKey names the sorted set of the state IDs that have published Settings in this Redis, for clients that are given no name.
// A score is when that was last done, in Unix seconds. The name holds the format's version.
const PoliciesKey = keyspace.Prefix + "policies:v1"

// SettingsKey names the string that holds a policy's Settings.
func SettingsKey(stateID string) string { return keyspace.State(stateID, "settings") }

// ParseSettings reads what is stored under SettingsKey.
func ParseSettings(text []byte) (Settings, error) {
	var p Settings
	if err := json.Unmarshal(text, &p); err != nil {
		return Settings{}, err
	}
	if p.Format != SettingsFormat {
		return Settings{}, fmt.Errorf("they have format %d, and this client reads %d; use the client of the syncer's release", p.Format, SettingsFormat)
	}
	return p, nil
}
