// Package debezium reads the JSON of Debezium's connectors for MySQL and MariaDB, with or without schemas.
package debezium

import (
	"bytes"
	"errors"

	"github.com/go-faster/jx"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// Format is a change.Format. The values of its rows are JSON as it came, since without a schema their kind is all that a message tells.
type Format struct {
	// decimals is the decimal.handling.mode that the values have shown, where no schema does.
	decimals decimalMode
	// delay is how far the connector was behind at its latest change, and delayAt is when that was.
	delay, delayAt int64
	lastBeat       int64

	// The fields below are buffers.
	tables        change.Tables
	change        change.Change
	json          jx.Decoder
	before, after row.Row
	text          []byte
}

// envelope is any of Debezium's messages.
type envelope struct {
	schema, before, after         jx.Raw
	op, database, table, snapshot []byte
	// others counts the fields that a heartbeat does not have, and isTransaction marks the BEGIN or END of one.
	others        int
	isTransaction bool
}

var errMisfit = errors.New("a row does not fit the message")

// Decode passes over tombstones.
func (f *Format) Decode(body []byte, to change.Sink) error {
	var m envelope
	f.change = change.Change{}
	if f.json.ResetBytes(body); f.readEnvelope(&f.json, &m) != nil || f.json.Next() != jx.Invalid {
		return &change.Unreadable{Why: "it is not Debezium's JSON; check source.stream.format, and that the connector uses JsonConverter"}
	}
	c, table := &f.change, f.tables.Get(m.database, m.table)
	c.Table = table.Name
	inSnapshot := string(m.op) == "r" || len(m.snapshot) > 0 && string(m.snapshot) != "false"
	switch op := string(m.op); {
	case m.isTransaction, op == "m", m.others == 0 && c.Published == 0:
		return nil
	case m.others == 0:
		return f.heartbeat(to)
	case c.SQL != nil && inSnapshot && !bytes.HasPrefix(c.SQL, []byte("CREATE TABLE")):
		c.Kind, c.Table, c.Cause = change.Replaced, row.TableName{}, "Debezium has begun anew with a snapshot, and did not publish the changes before that"
	case c.SQL != nil:
		c.Kind = change.Statement
	case len(m.database) == 0 || len(m.table) == 0:
		return &change.Unreadable{Why: "it lacks Debezium's envelope; check source.stream.format, and remove any transform that unwraps events"}
	case op == "t":
		c.Kind, c.Cause = change.Replaced, "TRUNCATE ran on "+table.Name.String()
	case op == "r" && bytes.HasPrefix(m.snapshot, []byte("first")), op == "r" && bytes.HasPrefix(m.snapshot, []byte("last")):
		c.Kind, c.Cause = change.Replaced, "Debezium has taken a snapshot of "+table.Name.String()+", which shows no deleted row"
	case op == "c", op == "r":
		c.Kind = change.Insert
	case op == "u":
		c.Kind = change.Update
	case op == "d":
		c.Kind, c.MayBeUpdate = change.Delete, true
	default:
		return &change.Unreadable{Table: table.Name, Why: "its op is not one of Debezium's"}
	}
	if inSnapshot {
		c.Committed, c.GTID = 0, nil // a snapshot says nothing of how far the binlog has been read
	} else if c.Committed != 0 && c.Published != 0 {
		f.delay, f.delayAt = max(0, c.Published-c.Committed), c.Published
	}
	if wanted, err := to.Change(c); err != nil || !wanted {
		return err
	}
	return f.rows(table, &m, to)
}

// heartbeat has only the connector's own time, and is sent while it is behind too, even before the first change of a backlog. So it
// vouches only for the time of the heartbeat before, less the delay of the latest change and the time since to catch up.
func (f *Format) heartbeat(to change.Sink) error {
	c := &f.change
	if c.Kind = change.Heartbeat; f.lastBeat != 0 {
		c.Committed = f.lastBeat - max(0, f.delay-max(0, c.Published-f.delayAt))
	}
	f.lastBeat = c.Published
	_, err := to.Change(c)
	return err
}

func (f *Format) readEnvelope(d *jx.Decoder, m *envelope) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	return d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		if d.Next() == jx.Null {
			return d.Null()
		}
		switch m.others++; string(key) {
		case "schema":
			m.others--
			m.schema, err = d.Raw()
		case "payload":
			m.others--
			err = f.readEnvelope(d, m)
		case "ts_ms":
			m.others--
			f.change.Published, err = d.Int64()
		case "before":
			m.before, err = d.Raw()
		case "after":
			m.after, err = d.Raw()
		case "op":
			m.op, err = d.StrBytes()
		case "ddl":
			f.change.SQL, err = d.StrBytes()
		case "source":
			err = d.ObjBytes(func(d *jx.Decoder, key []byte) error { return f.readSource(d, key, m) })
		case "status":
			status, _ := d.Raw() // the next field fails too
			m.isTransaction = string(status) == `"BEGIN"` || string(status) == `"END"`
		default:
			err = d.Skip()
		}
		return err
	})
}

func (f *Format) readSource(d *jx.Decoder, key []byte, m *envelope) (err error) {
	switch next := d.Next(); {
	case next == jx.Number && string(key) == "ts_ms":
		f.change.Committed, err = d.Int64()
	case next != jx.String:
		err = d.Skip()
	case string(key) == "db":
		m.database, err = d.StrBytes()
	case string(key) == "table":
		m.table, err = d.StrBytes()
	case string(key) == "snapshot":
		m.snapshot, err = d.StrBytes()
	case string(key) == "gtid":
		f.change.GTID, err = d.StrBytes()
	default:
		err = d.Skip()
	}
	return err
}

func (f *Format) rows(table *change.Table, m *envelope, to change.Sink) error {
	kind := f.change.Kind
	if kind != change.Insert && m.before == nil || kind != change.Delete && m.after == nil || f.describe(table, m) != nil {
		return &change.Unreadable{Table: table.Name, Why: "it lacks a row, or its schema is not Debezium's"}
	}
	needs, each, err := to.Rows(table.Layout)
	if err != nil {
		return err
	}
	var before, after row.Row
	if kind != change.Insert {
		f.before = change.Blank(f.before, len(needs))
		before, err = f.before, f.readRow(m.before, table.Layout, f.before)
	}
	if kind != change.Delete && err == nil {
		f.after = change.Blank(f.after, len(needs))
		after, err = f.after, f.readRow(m.after, table.Layout, f.after)
	}
	if err != nil {
		return &change.Unreadable{Table: table.Name, Why: "its rows do not fit together"}
	}
	return each(before, after)
}

// unavailable stands for a value that the binlog lacks, as under binlog_row_image=NOBLOB. The second is the same as bytes.
var unavailable = [...]string{`"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`}

func (f *Format) readRow(object jx.Raw, layout *change.Layout, into row.Row) error {
	i := -1
	f.json.ResetBytes(object)
	return f.json.ObjBytes(func(d *jx.Decoder, name []byte) error {
		if i = layout.Index(name, i+1); i < 0 {
			return errMisfit
		}
		d.Next() // which passes white space
		value, err := d.Raw()
		switch string(value) {
		case "null":
			into[i] = row.Value{State: row.Null}
		case unavailable[0], unavailable[1]:
		default:
			into[i] = row.Value{State: row.Present, Text: value}
		}
		return err
	})
}
