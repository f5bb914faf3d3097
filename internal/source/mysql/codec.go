package mysql

import (
	"encoding/json"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// Codec stores binlog positions and table definitions in checkpoints.
type Codec struct{}

// EncodePosition gives the file, the offset and the GTIDs as JSON.
func (Codec) EncodePosition(p source.Position) ([]byte, error) {
	return json.Marshal(p.(conn.Position))
}

// DecodePosition reads what EncodePosition wrote.
func (Codec) DecodePosition(data []byte) (source.Position, error) {
	var p conn.Position
	err := json.Unmarshal(data, &p)
	return p, err
}

// EncodeSchema gives the same bytes for equal schemas.
func (Codec) EncodeSchema(s source.Schema) ([]byte, error) { return json.Marshal(s.(*schema.Catalog)) }

// DecodeSchema reads what EncodeSchema wrote, and refuses a later format.
func (Codec) DecodeSchema(data []byte) (source.Schema, error) {
	catalog := new(schema.Catalog)
	return catalog, json.Unmarshal(data, catalog)
}

// Describe works out the kinds of a stored table's columns from their types.
func (Codec) Describe(table *row.Table) { rowimage.Describe(table) }
