package debezium

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// The names of encodings. One without a name goes by its type.
const (
	decimalName    = "org.apache.kafka.connect.data.Decimal"
	connectDate    = "org.apache.kafka.connect.data.Date"
	connectTime    = "org.apache.kafka.connect.data.Time"
	connectInstant = "org.apache.kafka.connect.data.Timestamp"
	timePrefix     = "io.debezium.time."
	// unscaled is the type of a time whose number of digits after the seconds the message does not tell.
	unscaled = "unscaled_time"
)

var sqlTypes = map[string]string{
	"int8": "tinyint", "int16": "smallint", "int32": "int", "int64": "bigint", "float": "float", "float32": "float", "double": "double",
	"float64": "double", "boolean": "tinyint", "string": "longtext", "bytes": "longblob", "struct": "geometry",
	timePrefix + "Date": "date", connectDate: "date", timePrefix + "Year": "year", "io.debezium.data.Json": "json",
	"io.debezium.data.Enum": "longtext", "io.debezium.data.EnumSet": "longtext",
}

// schema is Kafka Connect's description of a value.
type schema struct {
	Type, Name, Field string
	Parameters        map[string]string
	Fields            []schema
}

// describe takes the columns from the schema, or without one from the rows.
func (f *Format) describe(table *change.Table, m *envelope) error {
	if m.schema == nil {
		return f.describeRows(table, m)
	}
	if table.Layout != nil && bytes.Equal(table.Described, m.schema) {
		return nil
	}
	var whole schema
	if err := json.Unmarshal(m.schema, &whole); err != nil {
		return err
	}
	for _, part := range whole.Fields {
		if part.Field == "after" {
			layout := &change.Layout{Whole: true}
			for _, column := range part.Fields {
				layout.Fields = append(layout.Fields, column.field())
			}
			table.Describe(layout, m.schema)
			return nil
		}
	}
	return errMisfit
}

func (s schema) field() change.Field {
	field := change.Field{Name: s.Field, Encoding: cmp.Or(s.Name, s.Type)}
	field.Scale, _ = strconv.Atoi(s.Parameters["scale"]) // only a decimal has one
	// These are there under column.propagate.source.type.
	name, attributes, _ := strings.Cut(s.Parameters["__debezium.source.column.type"], " ")
	size := strings.Trim(s.Parameters["__debezium.source.column.length"]+","+s.Parameters["__debezium.source.column.scale"], ",")
	switch {
	case name != "" && name != "ENUM" && name != "SET" && size == "":
		field.Type = name + " " + attributes
	case name != "" && name != "ENUM" && name != "SET":
		field.Type = fmt.Sprintf("%s(%s) %s", name, size, attributes)
	case sqlTypes[field.Encoding] != "":
		field.Type = sqlTypes[field.Encoding]
	case s.Name == decimalName:
		field.Type = fmt.Sprintf("decimal(%s,%d)", cmp.Or(s.Parameters["connect.decimal.precision"], "65"), field.Scale)
	case s.Name == "io.debezium.data.Bits":
		field.Type = "bit(" + s.Parameters["length"] + ")"
	case strings.HasPrefix(s.Name, timePrefix), s.Name == connectTime, s.Name == connectInstant:
		field.Type = unscaled
	default:
		field.Type = "unknown"
	}
	return field
}

// guesses are the types of values that come without a schema.
var guesses = map[jx.Type]string{jx.Number: "bigint", jx.Bool: "tinyint", jx.String: "longtext", jx.Object: "geometry", jx.Array: "unknown"}

// describeRows keeps the layout for as long as the rows fit it. NULL fits any type, and gives none.
func (f *Format) describeRows(table *change.Table, m *envelope) error {
	object, known := m.after, table.Layout
	if object == nil {
		object = m.before
	}
	if known == nil || len(table.Described) > 0 {
		known = new(change.Layout)
	}
	count, fits := 0, true
	visit := func(each func(name []byte, guess string, i int)) error {
		f.json.ResetBytes(object)
		return f.json.ObjBytes(func(d *jx.Decoder, name []byte) error {
			each(name, guesses[d.Next()], known.Index(name, count))
			return d.Skip()
		})
	}
	err := visit(func(_ []byte, guess string, i int) {
		count, fits = count+1, fits && i >= 0 && (guess == "" || guess == known.Fields[i].Type)
	})
	if err != nil || fits && count == len(known.Fields) && known == table.Layout {
		return err
	}
	layout := &change.Layout{Whole: true}
	err = visit(func(name []byte, guess string, i int) {
		if i >= 0 {
			guess = cmp.Or(guess, known.Fields[i].Type)
		}
		layout.Fields = append(layout.Fields, change.Field{Name: string(name), Type: guess, Assumed: true})
	})
	table.Describe(layout, nil)
	return err
}
