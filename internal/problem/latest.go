package problem

import (
	"slices"
	"sync/atomic"
)

// Latest holds the problems that one part of a worker last found, for status to read. The zero value holds none. It is
// safe for concurrent use.
type Latest struct{ found atomic.Pointer[[]*Problem] }

// Set replaces the problems. Nil ones are left out.
func (l *Latest) Set(problems ...*Problem) {
	l.found.Store(new(slices.DeleteFunc(problems, func(p *Problem) bool { return p == nil })))
}

// Get returns the problems, which the caller must not change.
func (l *Latest) Get() []*Problem {
	if found := l.found.Load(); found != nil {
		return *found
	}
	return nil
}
