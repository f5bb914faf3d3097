package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

// progress is the JSON in the checkpoint hash's field "progress". The schema is in the field "catalog", since
// it is large and rarely changes.
type progress struct {
	Format   int             `json:"format"`
	Position json.RawMessage `json:"position"`
	State
}

// Encoder turns checkpoints into the two fields that a master stores. It is safe for concurrent use.
type Encoder struct {
	codec source.Codec

	mu sync.Mutex
	// catalog caches the encoding of schema, the last one that was encoded.
	schema  source.Schema
	catalog []byte
}

// NewEncoder returns an Encoder for one kind of source.
func NewEncoder(codec source.Codec) *Encoder { return &Encoder{codec: codec} }

// Encode returns the fields progress and catalog.
func (e *Encoder) Encode(at source.Bookmark, state State) (progressField, catalogField []byte, err error) {
	position, err := e.codec.EncodePosition(at.Position)
	if err != nil {
		return nil, nil, err
	}
	if catalogField, err = e.encodeSchema(at.Schema); err != nil {
		return nil, nil, err
	}
	progressField, err = json.Marshal(progress{Format, position, state})
	return progressField, catalogField, err
}

func (e *Encoder) encodeSchema(schema source.Schema) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if schema != e.schema {
		catalog, err := e.codec.EncodeSchema(schema)
		if err != nil {
			return nil, err
		}
		e.schema, e.catalog = schema, catalog
	}
	return e.catalog, nil
}

// Decode returns the checkpoints that can be read, oldest first, and whether any could not. One of a later format is an error.
func Decode(codec source.Codec, stored []cache.StoredCheckpoint) (ordered []Checkpoint, damaged bool, err error) {
	for _, raw := range stored {
		var p progress
		err := json.Unmarshal(raw.Progress, &p)
		if p.Format > Format {
			return nil, false, problem.Stalled(v1alpha1.ReasonStateUnreadable,
				"the checkpoint has format %d, and this release reads up to %d; run the later release that wrote it, or set a new spec.stateID",
				p.Format, Format)
		}
		position, positionErr := codec.DecodePosition(p.Position)
		schema, schemaErr := codec.DecodeSchema(raw.Catalog)
		if p.Format < 1 || errors.Join(err, positionErr, schemaErr) != nil || slices.Contains(p.Sweeps.Former, nil) {
			damaged = true
			continue
		}
		for _, table := range p.Sweeps.Former {
			codec.Describe(table)
		}
		ordered = Insert(ordered, Checkpoint{source.Bookmark{Position: position, Schema: schema}, p.State, raw.AfterFailover})
	}
	return ordered, damaged, nil
}

// Read returns the readable checkpoints of the masters that answer, oldest first. It changes nothing.
func Read(ctx context.Context, codec source.Codec, target *cache.Target) ([]Checkpoint, error) {
	stored, err := target.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	ordered, _, err := Decode(codec, stored)
	return ordered, err
}
