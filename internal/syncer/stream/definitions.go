package stream

import (
	"sync"
	"sync/atomic"

	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

// Definitions are those of the watched tables at the position up to which the live stream has read. They are safe for
// concurrent use.
type Definitions struct {
	rules   *rules.Set
	current atomic.Pointer[definitionsAt]
}

type definitionsAt struct {
	schema  source.Schema
	misfits []*problem.Problem
	// patterns are made on first use, since most policies never ask.
	patterns func() *rules.Patterns
}

// NewDefinitions returns Definitions that must be Set before any other use.
func NewDefinitions(set *rules.Set) *Definitions { return &Definitions{rules: set} }

// Set takes the schema at a new position. Only one goroutine may call it at a time.
func (d *Definitions) Set(schema source.Schema) {
	if current := d.current.Load(); current == nil || current.schema != schema {
		d.current.Store(&definitionsAt{
			schema: schema, misfits: d.rules.Check(schema.Tables()),
			patterns: sync.OnceValue(func() *rules.Patterns { return d.rules.Patterns(schema.Tables()) }),
		})
	}
}

// Tables returns the watched tables that exist.
func (d *Definitions) Tables() []*row.Table { return d.current.Load().schema.Tables() }

// Misfits returns a problem for each rule that does not fit its tables.
func (d *Definitions) Misfits() []*problem.Problem { return d.current.Load().misfits }

// MustStay says whether a key is a counter or a tag set, which nothing may delete.
func (d *Definitions) MustStay(key string) bool { return d.current.Load().patterns().MustStay(key) }
