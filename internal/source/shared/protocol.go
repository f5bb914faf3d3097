// Package shared is the source whose changes come from the relay of a SharedSource. It speaks HTTP to the relay; the package
// mysql knows what is said.
package shared

import (
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

// The relay's routes. Each takes JSON by POST, with a bearer token.
const (
	// AskRoute takes a mysql.Question, and gives a mysql.Answer.
	AskRoute = "/v1/ask"
	// FollowRoute takes a mysql.Subscription, and gives a stream.
	FollowRoute = "/v1/follow"
)

// MaxMessageBytes bounds the JSON either way. Most of it is a set of GTIDs.
const MaxMessageBytes = 256 << 10

// Refusal is the body of any status but 200. With 503 it is from a relay that does not lead, and another should be tried.
type Refusal struct {
	Problem *problem.Problem `json:"problem"`
	// Moved says that the member must connect again.
	Moved bool `json:"moved,omitempty"`
}

func (r *Refusal) Error() string { return r.Problem.Error() }

func (r *Refusal) Unwrap() []error {
	if r.Moved {
		return []error{r.Problem, source.ErrMoved}
	}
	return []error{r.Problem}
}
