package canal

import (
	"bytes"
	"errors"

	"github.com/go-faster/jx"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// flat is a FlatMessage. Its rows come before the name of their table, so they are read in a second pass.
type flat struct {
	database, table, eventType    []byte
	isDDL                         bool
	data, old, mysqlType, pkNames jx.Raw
}

var errMisfit = errors.New("a row does not fit the message")

func (f *Format) decodeFlat(body []byte, to change.Sink) error {
	var m flat
	f.change = change.Change{}
	f.json.ResetBytes(body)
	err := f.json.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		if d.Next() == jx.Null {
			return d.Null()
		}
		return m.read(d, key, &f.change)
	})
	if err != nil || f.json.Next() != jx.Invalid {
		return &change.Unreadable{Why: "it is not Canal's flat JSON"}
	}
	table := f.tables.Get(m.database, m.table)
	kind, known := kindOf(string(m.eventType), m.isDDL, len(m.data) > len("[]"), f.change.SQL)
	if f.change.Kind, f.change.Table = kind, table.Name; len(m.database) == 0 || len(m.table) == 0 {
		known = known && (kind == change.Heartbeat || kind == change.Statement)
		table = new(change.Table)
	}
	if !known {
		return &change.Unreadable{Table: table.Name, Why: "it lacks the type, the table or the rows of Canal's flat JSON; check source.stream.format"}
	}
	if wanted, err := to.Change(&f.change); err != nil || !wanted {
		return err
	}
	if err := f.describe(table, &m); err != nil {
		return &change.Unreadable{Table: table.Name, Why: "its mysqlType or pkNames are not Canal's"}
	}
	needs, each, err := to.Rows(table.Layout)
	if err != nil {
		return err
	}
	return f.flatRows(table, &m, kind, needs, each)
}

func (m *flat) read(d *jx.Decoder, key []byte, c *change.Change) (err error) {
	switch string(key) {
	case "database":
		m.database, err = d.StrBytes()
	case "table":
		m.table, err = d.StrBytes()
	case "type":
		m.eventType, err = d.StrBytes()
	case "isDdl":
		m.isDDL, err = d.Bool()
	case "es":
		c.Committed, err = d.Int64()
	case "ts":
		c.Published, err = d.Int64()
	case "gtid":
		c.GTID, err = d.StrBytes()
	case "sql":
		c.SQL, err = d.StrBytes()
	case "data":
		m.data, err = d.Raw()
	case "old":
		m.old, err = d.Raw()
	case "mysqlType":
		m.mysqlType, err = d.Raw()
	case "pkNames":
		m.pkNames, err = d.Raw()
	default:
		err = d.Skip()
	}
	return err
}

// describe takes the columns from mysqlType, or without that from the first row.
func (f *Format) describe(table *change.Table, m *flat) error {
	if table.Layout != nil && m.mysqlType != nil && bytes.Equal(table.Described, m.mysqlType) {
		return nil
	}
	layout, d := new(change.Layout), jx.DecodeBytes(m.mysqlType)
	if m.mysqlType == nil {
		if d = jx.DecodeBytes(m.data); !first(d) {
			return errMisfit
		}
	}
	err := d.Obj(func(d *jx.Decoder, name string) (err error) {
		field := change.Field{Name: name}
		if m.mysqlType != nil && d.Next() == jx.String {
			field.Type, err = d.Str()
		} else {
			err = d.Skip()
		}
		field.Assumed = field.Type == ""
		layout.Fields = append(layout.Fields, field)
		return err
	})
	if err == nil && m.pkNames != nil {
		err = jx.DecodeBytes(m.pkNames).Arr(func(d *jx.Decoder) error {
			name, err := d.Str()
			layout.PrimaryKey = append(layout.PrimaryKey, name)
			return err
		})
	}
	if err == nil {
		table.Describe(layout, m.mysqlType)
	}
	return err
}

// first moves to the first element of an array.
func first(d *jx.Decoder) bool {
	elements, err := d.ArrIter()
	return err == nil && elements.Next()
}

// flatRows lays each old row over its new one, since it has only the columns that changed.
func (f *Format) flatRows(table *change.Table, m *flat, kind change.Kind, needs []row.Need, each func(before, after row.Row) error) error {
	unreadable := func() error {
		return &change.Unreadable{Table: table.Name, Why: "its data and old do not fit together"}
	}
	f.json.ResetBytes(m.data)
	rows, err := f.json.ArrIter()
	var oldRows jx.ArrIter
	if f.oldRows.ResetBytes(m.old); err == nil && kind == change.Update {
		oldRows, err = f.oldRows.ArrIter()
	}
	if err != nil {
		return unreadable()
	}
	for rows.Next() {
		f.after = change.Blank(f.after, len(needs))
		if _, err := readRow(&f.json, table.Layout, needs, f.after); err != nil {
			return unreadable()
		}
		if f.before = append(f.before[:0], f.after...); kind == change.Update {
			if !oldRows.Next() {
				return unreadable()
			}
			// Something has changed, so an empty old row means that the binlog lacks the old values, as under a MINIMAL image.
			if changed, err := readRow(&f.oldRows, table.Layout, needs, f.before); err != nil {
				return unreadable()
			} else if changed == 0 {
				f.before = change.Blank(f.before, len(needs))
			}
		}
		if err := pass(kind, f.before, f.after, each); err != nil {
			return err
		}
	}
	// Some releases of Canal leave out an old row in which nothing changed, so the rest would be laid over the wrong rows.
	if rows.Err() != nil || kind == change.Update && oldRows.Next() {
		return unreadable()
	}
	return nil
}

func readRow(d *jx.Decoder, layout *change.Layout, needs []row.Need, into row.Row) (columns int, err error) {
	i := -1
	err = d.ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		if i, columns = layout.Index(name, i+1), columns+1; i < 0 {
			return errMisfit
		}
		switch next := d.Next(); {
		case needs[i] == row.Skip:
			return d.Skip()
		case next == jx.Null:
			into[i] = row.Value{State: row.Null}
			return d.Null()
		case next == jx.String:
			into[i].Text, err = d.StrBytes()
		case next == jx.Number:
			into[i].Text, err = d.Num()
		default:
			return errMisfit
		}
		into[i].State = row.Present
		return err
	})
	return columns, err
}
