// Package contract is the format in which the syncer tells clients the few settings of its policy that they need.
package contract

import (
	"encoding/json"
	"fmt"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

// Format rises only for a change that an older client must not overlook. Fields may be added without it.
const Format = 1

// Policy is stored as JSON.
type Policy struct {
	Format int `json:"format"`
	// TTL is nil if the policy sets none.
	TTL *TTL `json:"ttl,omitempty"`
	// QueueElsewhere says that the retry queue is not in the target Redis.
	QueueElsewhere bool            `json:"queueElsewhere,omitempty"`
	Rules          map[string]Rule `json:"rules"`
}

// TTL is the policy's ttl.
type TTL struct {
	BaseMillis    int64 `json:"baseMillis"`
	JitterPercent int   `json:"jitterPercent"`
}

// Rule is what a rule offers its readers.
type Rule struct {
	Leases bool `json:"leases,omitempty"`
	Copies int  `json:"copies,omitempty"`
	Filter bool `json:"filter,omitempty"`
}

// Key names the string that holds a policy's advert.
func Key(stateID string) string { return keyspace.State(stateID, "settings") }

// Parse reads what is stored under Key.
func Parse(text []byte) (Policy, error) {
	var p Policy
	if err := json.Unmarshal(text, &p); err != nil {
		return Policy{}, err
	}
	if p.Format != Format {
		return Policy{}, fmt.Errorf("they have format %d, and this client reads %d; use the client of the syncer's release", p.Format, Format)
	}
	return p, nil
}
