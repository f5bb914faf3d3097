// Package problem carries a fault to a condition: a fixed reason, and a message with the cause and the fix.
package problem

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Problem is an error fit for status and logs: it holds no credentials and no row values.
type Problem struct {
	// Reason is one of the API's reasons.
	Reason string
	// Stalled says that waiting will not help: a person must change something.
	Stalled bool

	err error
}

// Stalled describes a fault that a person must mend.
func Stalled(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Stalled: true, err: fmt.Errorf(format, args...)}
}

// Passing describes a fault that may go by itself.
func Passing(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, err: fmt.Errorf(format, args...)}
}

// From finds the Problem in err, or makes a passing one with the given reason.
func From(err error, reason string) *Problem {
	if found, ok := errors.AsType[*Problem](err); ok {
		return found
	}
	return &Problem{Reason: reason, err: err}
}

func (p *Problem) Error() string { return p.err.Error() }

func (p *Problem) Unwrap() error { return p.err }

// sent is a Problem on its way from a relay to a member.
type sent struct {
	Reason  string `json:"reason"`
	Stalled bool   `json:"stalled,omitempty"`
	Message string `json:"message"`
}

// MarshalJSON keeps the text of the cause, and not its type.
func (p *Problem) MarshalJSON() ([]byte, error) {
	return json.Marshal(sent{p.Reason, p.Stalled, p.Error()})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Problem) UnmarshalJSON(data []byte) error {
	var read sent
	err := json.Unmarshal(data, &read)
	*p = Problem{Reason: read.Reason, Stalled: read.Stalled, err: errors.New(read.Message)}
	return err
}
