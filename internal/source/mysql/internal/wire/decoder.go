package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// Handler receives a relay's stream as it would the binlog.
type Handler interface {
	binlog.Handler
	Cascaded(Cascade) error
}

var errMalformed = problem.Passing(v1alpha1.ReasonRelayUnreachable, "the relay sent what this unstale cannot read; run the same version on both")

// broken is the failure of a stream, as opposed to that of its handler. Another stream may go on from there.
type broken struct{ error }

func (b broken) Unwrap() error { return b.error }

// decoder passes frames on to a handler. It outlives a stream, and allocates nothing for a transaction of rows.
type decoder struct {
	handler Handler
	info    conn.Info
	from    conn.Position
	wake    func()
	// cursor is nil until the first plan.
	cursor *binlog.Cursor
	// received counts the rows events and statements of the open transaction.
	received int
	// round rises whenever the handler must be asked again which tables it wants.
	round uint64

	// These belong to one stream.
	file   string
	origin gtid.ID
	tables []table
	parts  []byte
}

type table struct {
	*rowimage.TableMap
	wanted bool
	// askedIn is the round in which wanted was set, plus one.
	askedIn uint64
}

func (d *decoder) beginStream() { d.file, d.origin, d.tables, d.parts = "", gtid.ID{}, nil, nil }

func (d *decoder) chunk(frames []byte) error {
	for in := (fields{rest: frames}); len(in.rest) > 0; {
		if err := d.frame(&in); err != nil {
			return err
		}
		if in.short {
			return errMalformed
		}
	}
	return nil
}

func (d *decoder) frame(in *fields) error {
	kind := in.number()
	if d.cursor == nil && kind != planFrame && kind != endFrame {
		return errMalformed
	}
	switch kind {
	case seeFrame:
		d.cursor.See(d.step(in))
	case rowsFrame:
		return d.rows(in)
	case passFrame:
		return d.pass(in)
	case undoFrame:
		d.cursor.Undo()
	case fileFrame:
		d.file = string(in.counted())
	case originFrame:
		d.origin = gtid.ID{MariaDB: in.number() != 0, Domain: uint32(in.number()), Server: uint32(in.number())}
		name := in.counted()
		d.origin.Tag = string(name[copy(d.origin.UUID[:], name):])
	case tableFrame:
		return d.table(in.number(), in.counted())
	case planFrame:
		return d.plan(in.counted())
	case statementFrame:
		return d.statement(in.counted())
	case unknownFrame:
		d.round++
		return d.handler.Unknown(string(in.counted()))
	case cascadeFrame:
		var cascade Cascade
		if json.Unmarshal(in.counted(), &cascade) != nil {
			return errMalformed
		}
		return d.handler.Cascaded(cascade)
	case endFrame:
		cause := new(problem.Problem)
		if json.Unmarshal(in.counted(), cause) != nil {
			return errMalformed
		}
		return broken{cause}
	default:
		return errMalformed
	}
	return nil
}

func (d *decoder) plan(body []byte) error {
	var sent plan
	if json.Unmarshal(body, &sent) != nil {
		return errMalformed
	}
	set, err := gtid.Parse(sent.GTIDs)
	if err != nil {
		return errMalformed
	}
	p := conn.Plan{GTIDs: set, OffsetsFrom: sent.OffsetsFrom, GTIDsFrom: sent.GTIDsFrom}
	if d.cursor != nil {
		d.cursor.Replan(d.info, p)
		return nil
	}
	d.cursor = binlog.NewMirror(d.info, d.from, p, func() { d.round++ }, d.wake)
	d.handler.Begin(d.cursor)
	return d.handler.Commit()
}

func (d *decoder) step(in *fields) binlog.Step {
	s := binlog.Step{To: binlog.Place{File: d.file, Offset: in.number(), Time: int64(in.number())}, GTID: d.origin}
	s.GTID.Number = in.number()
	return s
}

func (d *decoder) pass(in *fields) error {
	s := d.step(in)
	s.Count, s.To.Anchor, s.Whole = in.number(), conn.Anchor{Offset: uint32(in.number()), Sum: uint32(in.number())}, string(in.counted())
	if in.short || d.cursor.Pass(s) != nil {
		return errMalformed
	}
	d.received = 0
	return d.handler.Commit()
}

func (d *decoder) table(number uint64, body []byte) error {
	m, err := rowimage.ParseTableMap(body, d.info.MariaDB)
	if err != nil || number > uint64(len(d.tables)) || number >= maxTables {
		return errMalformed
	}
	d.tables = append(d.tables[:number], table{TableMap: m})
	return nil
}

func (d *decoder) rows(in *fields) error {
	number, flags, body := in.number(), in.number(), in.counted()
	if flags&firstPart != 0 {
		d.parts = d.parts[:0]
	}
	if in.short || number >= uint64(len(d.tables)) || len(d.parts)+len(body) > maxRowsEvent {
		return errMalformed
	}
	if flags&(firstPart|lastPart) != firstPart|lastPart {
		if d.parts = append(d.parts, body...); flags&lastPart == 0 {
			return nil
		}
		body = d.parts
	}
	d.received++
	t := &d.tables[number]
	if t.askedIn != d.round+1 {
		t.wanted, t.askedIn = d.handler.Table(t.TableMap), d.round+1
	}
	if !t.wanted {
		return nil
	}
	return d.handler.Rows(t.TableMap, rowimage.Event{Kind: rowimage.Kind(flags & kindMask), CascadesLogged: flags&cascadesLogged != 0, Body: body})
}

func (d *decoder) statement(body []byte) error {
	var sent sentStatement
	if gob.NewDecoder(bytes.NewReader(body)).Decode(&sent) != nil || sent.Parsed == nil {
		return errMalformed
	}
	d.received, d.round = d.received+1, d.round+1
	return d.handler.Statement(binlog.Statement{Database: sent.Database, Databases: sent.Databases, ServerCollation: sent.ServerCollation, Parsed: sent.Parsed})
}

// fields reads a chunk. Past its end it gives zeros, and notes that it was short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) number() uint64 {
	number, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.rest, f.short = nil, true
		return 0
	}
	f.rest = f.rest[size:]
	return number
}

func (f *fields) counted() []byte {
	size := f.number()
	if size > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	taken := f.rest[:size]
	f.rest = f.rest[size:]
	return taken
}
