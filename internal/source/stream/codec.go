package stream

import (
	"encoding/json"
	"fmt"
	"time"
	_ "time/tzdata" // the image has no zones of its own

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
	"github.com/unstale/unstale/internal/source/stream/internal/canal"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
	"github.com/unstale/unstale/internal/source/stream/internal/debezium"
)

// Codec stores definitions as the binlog's source does, so a policy can move between the two. That is a gap, since neither can
// resume at the other's position.
type Codec struct {
	publisher v1alpha1.StreamFormat
	// zone is nil if none is given, or zoneErr says why.
	zone    *time.Location
	zoneErr error
}

// NewCodec needs no connection.
func NewCodec(spec *v1alpha1.Stream) Codec {
	c := Codec{publisher: spec.Format}
	if spec.TimeZone != "" {
		c.zone, c.zoneErr = time.LoadLocation(spec.TimeZone)
	}
	return c
}

func (c Codec) newFormat() change.Format {
	if c.publisher == v1alpha1.StreamCanal {
		return canal.New(c.zone)
	}
	return new(debezium.Format)
}

// EncodePosition gives each partition's cursor as JSON.
func (Codec) EncodePosition(p source.Position) ([]byte, error) { return json.Marshal(p.(position)) }

// DecodePosition reads what EncodePosition wrote, and refuses a later format.
func (Codec) DecodePosition(data []byte) (source.Position, error) {
	var p position
	if err := json.Unmarshal(data, &p); err != nil || p.Version <= positionVersion {
		return p, err
	}
	return p, fmt.Errorf("the stored position has format %d, and this release reads format %d", p.Version, positionVersion)
}

// EncodeSchema gives the same bytes for equal schemas.
func (Codec) EncodeSchema(s source.Schema) ([]byte, error) {
	return mysql.Codec{}.EncodeSchema(s.(*definitions).catalog.Schema())
}

// DecodeSchema reads what EncodeSchema wrote.
func (c Codec) DecodeSchema(data []byte) (source.Schema, error) {
	stored, err := mysql.Codec{}.DecodeSchema(data)
	if err != nil {
		return nil, err
	}
	return c.define(mysql.CatalogOf(stored), nil), nil
}

// Describe also refuses the columns that the publisher cannot spell.
func (c Codec) Describe(table *row.Table) {
	mysql.Codec{}.Describe(table)
	format := c.newFormat()
	for i, column := range table.Columns {
		if why := format.Unfit(column); why != "" {
			table.Columns[i].Unfit = why
		}
	}
	table.PartialRowAdvice = "the message lacks it, or " + string(c.publisher) + " has lost some of it; write with binlog_row_image=FULL, " +
		"and let the publisher send every column"
}
