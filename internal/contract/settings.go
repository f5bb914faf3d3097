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
}

// Rule is what a rule offers its readers.
type Rule struct {
	Leases bool `json:"leases,omitempty"`
	Copies int  `json:"copies,omitempty"`
	Filter bool `json:"filter,omitempty"`
}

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
