package canal

import (
	"bytes"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// The numbers of the fields that matter, in Canal's messages Packet, Messages, Entry, Header, RowChange, RowData and Column.
const (
	packetType, packetCompression, packetBody                 = 3, 4, 5
	messagesEntry                                             = 2
	entryHeader, entryType, entryValue                        = 1, 2, 3
	headerTime, headerDatabase, headerTable, headerGTID       = 6, 8, 9, 13
	changeType, changeIsDDL, changeSQL, changeRow             = 2, 10, 11, 12
	rowBefore, rowAfter                                       = 1, 2
	columnName, columnIsKey, columnIsNull, columnValue        = 3, 4, 6, 8
	columnType                                                = 10
	packetOfMessages, noCompression, entryOfRows, eventUpdate = 7, 1, 2, 2
)

var eventTypes = map[uint64]string{1: "INSERT", 2: "UPDATE", 3: "DELETE", 7: "QUERY", 12: "GTID", 13: "XACOMMIT", 14: "XAROLLBACK", 15: "MHEARTBEAT"}

// field is a field of a protobuf message. It has a number or bytes.
type field struct {
	id     protowire.Number
	number uint64
	bytes  []byte
}

// wire walks messages, and remembers whether any was malformed.
type wire struct{ malformed bool }

func (w *wire) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			id, kind, size := protowire.ConsumeTag(message)
			f := field{id: id}
			if size > 0 {
				switch message = message[size:]; kind {
				case protowire.VarintType:
					f.number, size = protowire.ConsumeVarint(message)
				case protowire.BytesType:
					f.bytes, size = protowire.ConsumeBytes(message)
				default:
					size = protowire.ConsumeFieldValue(id, kind, message)
				}
			}
			if w.malformed = w.malformed || size < 0; size < 0 || !yield(f) {
				return
			}
			message = message[size:]
		}
	}
}

type column struct {
	name, value, mysqlType []byte
	isKey, isNull          bool
}

func (f *Format) decodePacket(body []byte, to change.Sink) error {
	var w wire
	var messages []byte
	fits := false
	for part := range w.fields(body) {
		switch part.id {
		case packetType:
			fits = part.number == packetOfMessages
		case packetCompression:
			w.malformed = w.malformed || part.number > noCompression
		case packetBody:
			messages = part.bytes
		}
	}
	for part := range w.fields(messages) {
		if part.id == messagesEntry && fits && !w.malformed {
			// The entries after one that cannot be read may be of any table.
			if err := f.decodeEntry(&w, part.bytes, to); err != nil {
				return err
			}
		}
	}
	if !fits || w.malformed {
		return &change.Unreadable{Why: "it is neither Canal's flat JSON nor its protobuf; check source.stream.format"}
	}
	return nil
}

func (f *Format) decodeEntry(w *wire, entry []byte, to change.Sink) error {
	var header, value, database, name []byte
	ofRows := true
	for part := range w.fields(entry) {
		switch part.id {
		case entryHeader:
			header = part.bytes
		case entryType:
			ofRows = part.number == entryOfRows
		case entryValue:
			value = part.bytes
		}
	}
	if !ofRows {
		return nil // Canal's own heartbeat among these shows only that it runs
	}
	f.change = change.Change{}
	for part := range w.fields(header) {
		switch part.id {
		case headerTime:
			f.change.Committed = int64(part.number)
		case headerDatabase:
			database = part.bytes
		case headerTable:
			name = part.bytes
		case headerGTID:
			f.change.GTID = part.bytes
		}
	}
	event, isDDL, hasRows := uint64(eventUpdate), false, false
	for part := range w.fields(value) {
		switch part.id {
		case changeType:
			event = part.number
		case changeIsDDL:
			isDDL = part.number != 0
		case changeSQL:
			f.change.SQL = part.bytes
		case changeRow:
			hasRows = true
		}
	}
	table := f.tables.Get(database, name)
	kind, known := kindOf(eventTypes[event], isDDL, hasRows, f.change.SQL)
	if w.malformed = w.malformed || !known || hasRows && len(name) == 0; w.malformed {
		return nil
	}
	f.change.Kind, f.change.Table = kind, table.Name
	if wanted, err := to.Change(&f.change); err != nil || !wanted {
		return err
	}
	for part := range w.fields(value) {
		if part.id == changeRow {
			if err := f.decodeRow(w, table, kind, part.bytes, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Format) decodeRow(w *wire, table *change.Table, kind change.Kind, rowData []byte, to change.Sink) error {
	images := [2][]column{f.columns[0][:0], f.columns[1][:0]}
	for part := range w.fields(rowData) {
		if part.id == rowBefore || part.id == rowAfter {
			images[part.id-rowBefore] = append(images[part.id-rowBefore], decodeColumn(w, part.bytes))
		}
	}
	if f.columns = images; w.malformed {
		return nil
	}
	f.describeColumns(table, images)
	needs, each, err := to.Rows(table.Layout)
	if err != nil {
		return err
	}
	f.before, f.after = change.Blank(f.before, len(needs)), change.Blank(f.after, len(needs))
	for n, into := range []row.Row{f.before, f.after} {
		for likely, c := range images[n] {
			i := table.Layout.Index(c.name, likely)
			if into[i] = (row.Value{State: row.Present, Text: c.value}); c.isNull {
				into[i] = row.Value{State: row.Null}
			}
		}
	}
	return pass(kind, f.before, f.after, each)
}

func decodeColumn(w *wire, message []byte) (c column) {
	for part := range w.fields(message) {
		switch part.id {
		case columnName:
			c.name = part.bytes
		case columnIsKey:
			c.isKey = part.number != 0
		case columnIsNull:
			c.isNull = part.number != 0
		case columnValue:
			c.value = part.bytes
		case columnType:
			c.mysqlType = part.bytes
		}
	}
	return c
}

// describeColumns takes the columns of both images, which differ under a MINIMAL row image.
func (f *Format) describeColumns(table *change.Table, images [2][]column) {
	f.described = f.described[:0]
	for _, image := range images {
		for _, c := range image {
			f.described = protowire.AppendBytes(protowire.AppendBytes(f.described, c.name), c.mysqlType)
		}
	}
	if table.Layout != nil && bytes.Equal(table.Described, f.described) {
		return
	}
	layout := new(change.Layout)
	for _, c := range slices.Concat(images[0], images[1]) {
		if layout.Index(c.name, 0) >= 0 {
			continue
		}
		layout.Fields = append(layout.Fields, change.Field{Name: string(c.name), Type: string(c.mysqlType), Assumed: len(c.mysqlType) == 0})
		if c.isKey {
			layout.PrimaryKey = append(layout.PrimaryKey, string(c.name))
		}
	}
	table.Describe(layout, f.described)
}
