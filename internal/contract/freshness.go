package contract

// FreshnessFormat rises only for a change that an older client must not overlook. Fields may be added without it.
const FreshnessFormat = 1

// FreshnessName ends the name of the string in which each Redis master holds its Freshness, as JSON.
const FreshnessName = "freshness"

// Freshness tells a client how far the keys on one master can be trusted, also once the syncer is dead.
type Freshness struct {
	Format int `json:"format"`
	// ReplicationID is the master's master_replid, or empty where INFO is denied. A server with another may have lost deletes.
	ReplicationID string `json:"replicationID"`
	// Slots are the ranges, first and last, that the record speaks of.
	Slots [][2]int `json:"slots"`
	// MaxStalenessMillis is spec.maxStaleness.
	MaxStalenessMillis int64 `json:"maxStalenessMillis"`
	// Rules holds, by the rule's name, a time by the master's own clock in Unix milliseconds. Every change that was committed before
	// then has had its first effect on the rule's keys. A rule whose freshness is unknown is left out.
	Rules map[string]int64 `json:"rules"`
}
