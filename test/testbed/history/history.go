// Package history records the reads and writes of one row, and checks them against the guarantee of leases.
package history

import (
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/unstale/unstale/test/testbed"
)

// An event is one of these, each with a version of the row.
type (
	committed    int
	acknowledged int
	got          int
)

type versions struct{ newest, acknowledged int }

// guarantee is what docs/reference/client.md states: a read returns a committed version, no older than any that had been acknowledged.
var guarantee = porcupine.Model{
	Init: func() any { return versions{} },
	Step: func(state, event, _ any) (bool, any) {
		v := state.(versions)
		switch event := event.(type) {
		case committed:
			return int(event) == v.newest+1, versions{int(event), v.acknowledged}
		case acknowledged:
			return true, versions{v.newest, max(v.acknowledged, int(event))}
		default:
			version := int(event.(got))
			return v.acknowledged <= version && version <= v.newest, v
		}
	},
}

// History is safe for concurrent use. The row begins at version 0, and each commit adds 1.
type History struct {
	start      time.Time
	mu         sync.Mutex
	operations []porcupine.Operation
}

// New returns an empty History.
func New() *History { return &History{start: time.Now()} }

// Committed records a write that has just ended.
func (h *History) Committed(began time.Time, version int) { h.add(began, committed(version)) }

// Acknowledged records that the version's invalidation is done.
func (h *History) Acknowledged(version int) { h.add(time.Now(), acknowledged(version)) }

// Got records a read that has just ended.
func (h *History) Got(began time.Time, version int) { h.add(began, got(version)) }

func (h *History) add(began time.Time, event any) {
	operation := porcupine.Operation{Input: event, Call: int64(began.Sub(h.start)), Return: int64(time.Since(h.start))}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, operation)
}

// KeepsTheGuarantee is for when all recording has ended.
func (h *History) KeepsTheGuarantee() bool {
	return porcupine.CheckOperationsTimeout(guarantee, h.operations, testbed.Patience) == porcupine.Ok
}
