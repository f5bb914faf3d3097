package simsource

import (
	"encoding/json"
	"fmt"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

// Position is a number of transactions in one server's log.
type Position struct {
	Server, Offset int
	Time           int64
}

// Covers is false for the positions of different servers.
func (p Position) Covers(other source.Position) bool {
	return p.Server == other.(Position).Server && p.Offset >= other.(Position).Offset
}

// CommitTime returns Time.
func (p Position) CommitTime() int64 { return p.Time }

func (p Position) String() string { return fmt.Sprintf("%d:%d", p.Server, p.Offset) }

type schema struct{ Defined []*row.Table }

func (s *schema) Tables() []*row.Table { return s.Defined }

// Codec is the source.Codec of a Source.
type Codec struct{}

// EncodePosition gives JSON.
func (Codec) EncodePosition(p source.Position) ([]byte, error) { return json.Marshal(p) }

// DecodePosition reads it.
func (Codec) DecodePosition(data []byte) (source.Position, error) {
	var p Position
	err := json.Unmarshal(data, &p)
	return p, err
}

// EncodeSchema gives JSON.
func (Codec) EncodeSchema(s source.Schema) ([]byte, error) { return json.Marshal(s) }

// DecodeSchema reads it.
func (c Codec) DecodeSchema(data []byte) (source.Schema, error) {
	s := new(schema)
	err := json.Unmarshal(data, s)
	for _, table := range s.Defined {
		c.Describe(table)
	}
	return s, err
}

// Describe makes every column an integer.
func (Codec) Describe(table *row.Table) {
	for i := range table.Columns {
		table.Columns[i].Kind, table.Columns[i].Bits = row.Integer, 32
	}
}
