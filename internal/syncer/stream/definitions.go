package stream

import (
	"sync"
	"sync/atomic"

	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// Definitions are those of the watched tables at the position up to which the live stream has read. They are safe for
// concurrent use.
type Definitions struct {
	rules   *rules.Set
	current atomic.Pointer[definitionsAt]
}

type definitionsAt struct {
	schema source.Schema
	// misfits are by the rules' indexes.
	misfits []*problem.Problem
	// These are made on first use, since most policies never ask.
	neighbours func() map[[2]uint16]bool
	patterns   func() *rules.Patterns
	sharing    func() [][]int
	leasedKeys func() []contract.KeyPattern
}

// NewDefinitions returns Definitions that must be Set before any other use.
func NewDefinitions(set *rules.Set) *Definitions { return &Definitions{rules: set} }

// Set takes the schema at a new position. Only one goroutine may call it at a time.
func (d *Definitions) Set(schema source.Schema) {
	if current := d.current.Load(); current == nil || current.schema != schema {
		var misfits []*problem.Problem
		for _, rule := range d.rules.Rules() {
			misfits = append(misfits, rule.Check(schema.Tables()))
		}
		patterns := sync.OnceValue(func() *rules.Patterns { return d.rules.Patterns(schema.Tables()) })
		d.current.Store(&definitionsAt{
			schema: schema, misfits: misfits, patterns: patterns,
			neighbours: sync.OnceValue(func() map[[2]uint16]bool { return d.neighbours(schema.Tables()) }),
			sharing:    sync.OnceValue(func() [][]int { return d.rules.Sharing(schema.Tables()) }),
			leasedKeys: sync.OnceValue(func() []contract.KeyPattern { return patterns().LeasedKeys() }),
		})
	}
}

// neighbours holds each pair of rules that watch the same table.
func (d *Definitions) neighbours(tables []*row.Table) map[[2]uint16]bool {
	pairs := map[[2]uint16]bool{}
	for _, table := range tables {
		watching := d.rules.Affected(table.TableName, nil)
		for _, a := range watching {
			for _, b := range watching {
				pairs[[2]uint16{a.Index, b.Index}] = true
			}
		}
	}
	return pairs
}

func (d *Definitions) shareATable(a, b uint16) bool {
	return d.current.Load().neighbours()[[2]uint16{a, b}]
}

// Tables returns the watched tables that exist.
func (d *Definitions) Tables() []*row.Table { return d.current.Load().schema.Tables() }

// Misfits returns, by the rules' indexes, why each does not fit its tables, or nil.
func (d *Definitions) Misfits() []*problem.Problem { return d.current.Load().misfits }

// Outstanding lists the rules that do not fit their tables. Their freshness is unknown: a table that seems to be missing may be
// misspelt, or hidden from the account. A pattern that has no match yet is no such fault.
func (d *Definitions) Outstanding() (found []effect.Outstanding) {
	for rule, misfit := range d.Misfits() {
		if misfit != nil && misfit.Stalled {
			found = append(found, effect.Outstanding{Rule: rule, Reason: misfit.Reason, Cause: misfit.Error()})
		}
	}
	return found
}

// Sharing gives, for each rule, the indexes of the rules that can act on its keys.
func (d *Definitions) Sharing() [][]int { return d.current.Load().sharing() }

// MustStay says whether a key is a counter or a tag set, which nothing may delete.
func (d *Definitions) MustStay(key string) bool { return d.current.Load().patterns().MustStay(key) }

// LeasedKeys tells clients which keys are those of the rules with leases.
func (d *Definitions) LeasedKeys() []contract.KeyPattern { return d.current.Load().leasedKeys() }
