package binlog

import (
	"bytes"

	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

const (
	// rowsPrefix is the table ID and the flags that table maps and rows events start with.
	rowsPrefix = 8
	// tableMapBudget bounds the bytes kept for table maps, with tableMapCost counted for each besides its own.
	tableMapBudget = 4 << 20
	tableMapCost   = 256
	// cascadesLogged is MySQL's USE_SQL_FOREIGN_KEY_F among a rows event's flags. A server that is given an event without it, as
	// by an older primary, leaves the cascades to InnoDB and does not log them.
	cascadesLogged = 0x10
	// noForeignKeyChecks is among the flags of a session with foreign_key_checks=0, in which no foreign key acts.
	noForeignKeyChecks = 0x02
)

func tableID(body []byte) uint64 { return le.Uint64(body) & (1<<48 - 1) }

// tableMaps remembers table maps, which the server repeats before every statement.
type tableMaps struct {
	byID map[uint64]*table
	// byBody finds a table again under the new ID that it gets whenever the server reopens it.
	byBody map[string]*table
	size   int
	// round rises whenever the handler must be asked again which tables it wants.
	round uint64
}

type table struct {
	body     string
	tableMap *rowimage.TableMap
	wanted   bool
	// askedIn is the round in which wanted was set, plus one, so that 0 means never.
	askedIn uint64
}

func (t *tableMaps) learn(body []byte, mariaDB bool) error {
	if len(body) < rowsPrefix {
		return errMalformed
	}
	id, body := tableID(body), body[rowsPrefix:]
	if known := t.byID[id]; known != nil && known.body == string(body) {
		return nil
	}
	if t.byID == nil {
		t.byID, t.byBody = map[uint64]*table{}, map[string]*table{}
	}
	known := t.byBody[string(body)]
	if known == nil {
		parsed, err := rowimage.ParseTableMap(body, mariaDB)
		if err != nil {
			delete(t.byID, id)
			return errMalformed
		}
		known = &table{body: string(body), tableMap: parsed}
		t.byBody[known.body] = known
		t.size += 2 * len(body)
	}
	t.byID[id] = known
	t.size += tableMapCost
	return nil
}

func (t *tableMaps) askAgain() { t.round++ }

// trim may be called only between statements.
func (t *tableMaps) trim() {
	if t.size > tableMapBudget {
		*t = tableMaps{round: t.round}
	}
}

func (r *reader) wants(t *table) bool {
	if t.askedIn != r.tables.round+1 {
		t.wanted, t.askedIn = r.handler.Table(t.tableMap), r.tables.round+1
	}
	return t.wanted
}

// rowsShape is what an event's type says about its rows.
type rowsShape struct {
	kind rowimage.Kind
	// extra says that a block of extra data comes before the column count.
	extra, zlib bool
}

func rowsShapeOf(eventType byte) (shape rowsShape, ok bool) {
	kinds := [...]rowimage.Kind{rowimage.Insert, rowimage.Update, rowimage.Delete}
	switch eventType {
	case writeRowsEvent, updateRowsEvent, deleteRowsEvent:
		return rowsShape{kind: kinds[eventType-writeRowsEvent], extra: true}, true
	case writeRowsV1Event, updateRowsV1Event, deleteRowsV1Event:
		return rowsShape{kind: kinds[eventType-writeRowsV1Event]}, true
	case partialUpdateEvent:
		return rowsShape{kind: rowimage.PartialUpdate, extra: true}, true
	case zlibWriteV1Event, zlibUpdateV1Event, zlibDeleteV1Event:
		return rowsShape{kind: kinds[eventType-zlibWriteV1Event], zlib: true}, true
	case zlibWriteEvent, zlibUpdateEvent, zlibDeleteEvent:
		return rowsShape{kind: kinds[eventType-zlibWriteEvent], extra: true, zlib: true}, true
	}
	return rowsShape{}, false
}

// tableOf finds the table of a rows event from the start of its body. It is nil unless the rows are wanted.
func (r *reader) tableOf(body []byte) (*table, error) {
	const endOfStatement, noTable = 1, 1<<24 - 1
	if len(body) < rowsPrefix {
		return nil, errMalformed
	}
	id := tableID(body)
	t := r.tables.byID[id]
	if body[6]&endOfStatement != 0 {
		r.tables.trim()
	}
	switch {
	case t == nil && id&noTable == noTable: // An empty event that only ends a statement.
		return nil, nil
	case t == nil:
		return nil, unreadable("the binlog has rows without a table map")
	case !r.wants(t):
		return nil, nil
	}
	return t, nil
}

func (r *reader) rows(shape rowsShape, body []byte) error {
	t, err := r.tableOf(body)
	if t == nil {
		return err
	}
	in := fields{rest: body[rowsPrefix:]}
	if shape.extra {
		in.bytes(in.uint(2) - 2) // The length counts itself.
	}
	event := rowimage.Event{Kind: shape.kind, Body: in.rest}
	event.CascadesLogged = !r.mariaDB && body[6]&cascadesLogged != 0 || body[6]&noForeignKeyChecks != 0
	if shape.zlib {
		// The column count and the bitmaps of the images' columns are not compressed.
		bitmap := (in.packed() + 7) / 8
		in.bytes(bitmap)
		if shape.kind == rowimage.Update {
			in.bytes(bitmap)
		}
		if event.Body, err = r.buffers.inflate(event.Body[:len(event.Body)-len(in.rest)], in.rest); err != nil {
			return err
		}
	}
	if in.short {
		return errMalformed
	}
	if held := r.transaction.xa; held != nil {
		if held.lost == "" {
			event.Body = bytes.Clone(event.Body)
			r.prepared.hold(held, change{table: t, rows: event})
		}
		return nil
	}
	return r.handler.Rows(t.tableMap, event)
}
