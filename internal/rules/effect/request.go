package effect

import (
	"fmt"
	"slices"
)

// Action is what a rule does with a key: a Verb, or a RequestKind.
type Action interface {
	fmt.Stringer
	isAction()
}

func (Verb) isAction()        {}
func (RequestKind) isAction() {}

// RequestKind names one of the types of request.
type RequestKind uint8

const (
	// RefreshValue gives a Refresh.
	RefreshValue RequestKind = iota + 1
	// DeletePrefix gives a Prefix.
	DeletePrefix
	// LookUp gives a Lookup.
	LookUp
	// SweepSome gives a Sweep.
	SweepSome
)

// String is the name that people see.
func (k RequestKind) String() string {
	return [...]string{RefreshValue: "refresh", DeletePrefix: "deletePrefix", LookUp: "lookUp", SweepSome: "sweep"}[k]
}

// Refresh asks for Key to be rewritten from the current state of a row.
type Refresh struct {
	Key string
	// Origin names the row and the value, in a form that the rules write and read.
	Origin string
	Rule   uint16
}

// Delete is the effect that will always do in place of the refresh.
func (r Refresh) Delete() Effect { return Effect{Verb: Delete, Rule: r.Rule, Key: r.Key} }

// Prefix asks for all keys that start with Text to be deleted.
type Prefix struct {
	Text string
	Rule uint16
}

// Lookup asks for the effects of the rows that one of a rule's lookups finds.
type Lookup struct {
	// Values are those to look for, in a form that the rules write and read.
	Values string
	// Index is the lookup's place in the rule, or for a query, the ID of a path.
	Index int
	Rule  uint16
}

// Sweep asks for a sweep of the keys of a query that have some parameters.
type Sweep struct {
	// Parameters are in a form that the rules write and read.
	Parameters string
	Cause      string
	Rule       uint16
}

// Work is all that some changes call for: effects, and requests that have yet to become effects.
type Work struct {
	Effects   []Effect
	Refreshes []Refresh
	Prefixes  []Prefix
	Lookups   []Lookup
	Sweeps    []Sweep
}

// Len counts the effects and the requests.
func (w *Work) Len() int {
	return len(w.Effects) + len(w.Refreshes) + len(w.Prefixes) + len(w.Lookups) + len(w.Sweeps)
}

// Append adds more work.
func (w *Work) Append(more Work) {
	w.Effects, w.Refreshes = append(w.Effects, more.Effects...), append(w.Refreshes, more.Refreshes...)
	w.Prefixes, w.Lookups = append(w.Prefixes, more.Prefixes...), append(w.Lookups, more.Lookups...)
	w.Sweeps = append(w.Sweeps, more.Sweeps...)
}

// WithDeletes returns the effects, and a delete in place of each refresh. It does not change its arguments.
func WithDeletes(effects []Effect, refreshes []Refresh) []Effect {
	effects = slices.Grow(slices.Clip(effects), len(refreshes))
	for _, r := range refreshes {
		effects = append(effects, r.Delete())
	}
	return effects
}
