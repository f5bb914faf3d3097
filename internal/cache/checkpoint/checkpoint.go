// Package checkpoint is the format in which a syncer stores its progress on each Redis master. Released versions have stored
// every JSON name in the package, so a change to one needs a new Format, and code that still reads the old one.
package checkpoint

import (
	"slices"
	"time"

	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/source"
)

// Format is the version of the checkpoint, and of the Redis hash that holds it.
const Format = 1

// Checkpoint is all that a new leader needs.
type Checkpoint struct {
	// Bookmark is the point of the source's log up to which every change has had its last effect.
	Bookmark source.Bookmark
	State    State
	// AfterFailover says that the master has restarted or failed over since the checkpoint was written. It is not stored.
	AfterFailover bool
}

// State is the part of a checkpoint that is the same for every kind of source.
type State struct {
	// Fingerprint is that of the policy that ran.
	policy.Fingerprint
	// Writer is a random name of the leader that saved the checkpoint. It is optional, and readers may ignore it.
	Writer string `json:"writer,omitempty"`
	// Policy is the full name of the policy that ran, and RuleRecords describes its rules, by their names. Both are optional.
	Policy      string                `json:"policy,omitempty"`
	RuleRecords map[string]RuleRecord `json:"ruleRecords,omitempty"`
	Sweeps      Sweeps                `json:"sweeps,omitzero"`
	// WarmUps holds each rule's running warm-up or its last one, by the rule's name.
	WarmUps map[string]WarmUp `json:"warmUps,omitempty"`
	// Requests holds the value with which each annotation was last acted on.
	Requests map[string]string `json:"requests,omitempty"`
	// Copies holds each rule's number of copies of a hot key, by the rule's name.
	Copies map[string]Copies `json:"copies,omitempty"`
	// QueueMark lets the retry queue tell whether it still has all that it was given before the bookmark.
	QueueMark string `json:"queueMark,omitempty"`
	// QueueEmpty says that the queue held nothing from before the bookmark, so that its loss is no gap. It is optional.
	QueueEmpty bool `json:"queueEmpty,omitempty"`
	// RetriesOpen says that the retry worker may still delete keys from before the bookmark. A failover could undo such
	// a delete, and no replay from the bookmark would repeat it.
	RetriesOpen bool `json:"retriesOpen,omitempty"`
}

// RuleRecord tells the next leader what an edit has done to a rule.
type RuleRecord struct {
	// Mapping is a digest of all that decides which rows give which keys, and Keys one of the keys alone.
	Mapping string `json:"mapping"`
	Keys    string `json:"keys"`
	// Broken says that the rule did not fit its tables.
	Broken bool `json:"broken,omitempty"`
}

// Copies remembers a rule's number of copies across edits. After an edit from 4 to 2, Now is 2 and Most is 4: copies 3 and 4 may
// still be in Redis, though nothing deletes them.
type Copies struct {
	Now  int32 `json:"now"`
	Most int32 `json:"most"`
}

// WarmUp is how far one warm-up has come.
type WarmUp struct {
	Cause     string    `json:"cause"`
	StartedAt time.Time `json:"startedAt"`
	Finished  bool      `json:"finished,omitempty"`
	Place     Place     `json:"place,omitzero"`
	Estimate  int64     `json:"estimate,omitempty"`
	Rows      int64     `json:"rows,omitempty"`
	Stored    int64     `json:"stored,omitempty"`
}

// Place is a point in a walk through a rule's rows, by table name and primary key. The zero Place is the start.
type Place struct {
	Table string `json:"table,omitempty"`
	// After is the primary key of the last row that was read, or its first columns.
	After [][]byte `json:"after,omitempty"`
}

// Insert adds a checkpoint to a list that is ordered from the oldest. It stands in for a sort, since positions of
// different servers have no order.
func Insert(ordered []Checkpoint, next Checkpoint) []Checkpoint {
	at := slices.IndexFunc(ordered, func(other Checkpoint) bool { return other.Bookmark.Position.Covers(next.Bookmark.Position) })
	if at < 0 {
		at = len(ordered)
	}
	return slices.Insert(ordered, at, next)
}
