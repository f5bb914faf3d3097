package conn

import (
	"time"

	"github.com/unstale/unstale/internal/problem"
)

// Topic is what a member asks its relay about.
type Topic string

// The topics. All but AskTerms and AskReplication stand for the Server's method of that name.
const (
	AskTerms       Topic = "terms"
	AskHead        Topic = "head"
	AskLoggedEnd   Topic = "loggedEnd"
	AskResume      Topic = "resume"
	AskUpstream    Topic = "upstream"
	AskReplication Topic = "replication"
)

// IsSlow says that the relay may have to read the binlog for an answer.
func (t Topic) IsSlow() bool { return t == AskResume }

// Terms are what a member was told when it connected. The relay refuses a member whose terms no longer hold.
type Terms struct {
	// Server tells servers apart, and a server from itself in another GTID mode.
	Server string `json:"server"`
	// Databases are the granted ones, folded and in order.
	Databases []string `json:"databases"`
}

// Question is one call of a member.
type Question struct {
	// Member is a random name, by which the relay finds the member's streams.
	Member           string   `json:"member"`
	Terms            Terms    `json:"terms,omitzero"`
	Topic            Topic    `json:"topic"`
	Saved            Position `json:"saved,omitzero"`
	LosslessFailover bool     `json:"losslessFailover,omitempty"`
}

// Answer has the fields for one topic.
type Answer struct {
	Terms Terms `json:"terms,omitzero"`
	// Address is where the relay reaches the server.
	Address    string             `json:"address,omitempty"`
	Position   Position           `json:"position,omitzero"`
	Gap        string             `json:"gap,omitempty"`
	Delay      time.Duration      `json:"delay,omitempty"`
	Replicates bool               `json:"replicates,omitempty"`
	Problems   []*problem.Problem `json:"problems,omitempty"`
}

// Subscription asks for the changes from a position on.
type Subscription struct {
	Member   string   `json:"member"`
	Terms    Terms    `json:"terms"`
	From     Position `json:"from"`
	Received Received `json:"received,omitzero"`
}

// Received is what a member already has of the transaction that follows its position.
type Received struct {
	// Events counts rows events and statements. The last of them ends at File and Offset, or before.
	Events int    `json:"events"`
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}
