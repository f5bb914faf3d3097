package rowimage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
)

// Kind says what a rows event does.
type Kind uint8

// The kinds of rows event. A PartialUpdate may hold differences in place of JSON documents.
const (
	Insert Kind = iota
	Update
	PartialUpdate
	Delete
)

// Event is a rows event.
type Event struct {
	Kind Kind
	// CascadesLogged says that foreign keys changed no rows for this event but those that the binlog also holds.
	CascadesLogged bool
	// Body runs from the column count on. It is inflated, and has no checksum.
	Body []byte
}

// Decoder reads the rows of one table map. It is for one goroutine.
type Decoder struct {
	fields        []field
	before, after image
	jsonColumns   int
	// rowEnd is the column that ends a row's life in a system-versioned table, or -1.
	rowEnd int
	// mariaDB and primaryKey serve to notice a REPLACE.
	mariaDB    bool
	primaryKey []int
	// Referenced says that a foreign key refers to the table. MariaDB then logs a REPLACE as a delete and an insert.
	Referenced bool
	// text holds the current row's values, as SELECT would return them.
	text []byte
}

// field is how one column is read.
type field struct {
	size, prefix int
	// prefixMask keeps the prefix of four bytes, which are quicker to read than fewer.
	prefixMask uint32
	need       row.Need
	index      int
	// jsonIndex counts the JSON columns before this one. It is -1 for other types.
	jsonIndex int
	spell     spelling.Func
}

// image is one side of a change: the old row or the new.
type image struct {
	// bitmap says which columns the event logs, and fields lists them.
	bitmap []byte
	fields []field
	// needed holds indexes into fields.
	needed []int
	// values has room for hidden columns, which visible leaves out.
	values, visible row.Row
	// stored holds the bytes that each needed value was logged as.
	stored [][]byte
}

// maxKeptText is the largest text buffer that a decoder keeps between events.
const maxKeptText = 64 << 10

// NewDecoder prepares to read as much of each of t's columns as needs says. It fails if m cannot be t's table map.
func NewDecoder(m *TableMap, t *row.Table, needs []row.Need) (*Decoder, error) {
	columns, err := m.fit(t)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", m.TableName, err)
	}
	visible := len(t.Columns)
	d := &Decoder{before: newImage(len(columns), visible), after: newImage(len(columns), visible)}
	d.mariaDB, d.primaryKey = m.mariaDB, t.PrimaryKey
	d.rowEnd = slices.IndexFunc(t.Columns, func(c row.Column) bool { return c.RowEnd })
	if m.mariaDB && hidesPeriod(columns[visible:]) {
		d.rowEnd = visible + 1
	}
	for i, c := range columns {
		f := field{size: c.size, prefix: c.prefix, prefixMask: 1<<(8*c.prefix) - 1, index: i, jsonIndex: -1}
		if i < min(visible, len(needs)) {
			f.need = needs[i]
		}
		if f.need == row.Spell {
			f.spell = speller(t.Columns[i], c)
		}
		if i == d.rowEnd {
			f.need = max(f.need, row.Compare)
		}
		if c.code == typeJSON {
			f.jsonIndex = d.jsonColumns
			d.jsonColumns++
		}
		d.fields = append(d.fields, f)
	}
	return d, nil
}

// AssumesRowID says that MySQL has logged one more column than the definition has. That is taken for a hidden row ID, though
// DDL outside the binlog would look the same.
func (d *Decoder) AssumesRowID() bool { return !d.mariaDB && len(d.fields) > len(d.before.visible) }

func newImage(columns, visible int) image {
	values := make(row.Row, columns)
	return image{values: values, visible: values[:visible:visible], stored: make([][]byte, columns)}
}

// Decode calls each for every row of the event, with a nil before for an insert and a nil after for a delete.
// The rows are valid only during the call, and each must not change them.
// Columns that the event leaves out, or that are not needed, are row.Absent, unless an update may have changed them.
func (d *Decoder) Decode(e Event, each func(before, after row.Row) error) error {
	defer d.release()
	in := reader{rest: e.Body}
	if count := in.packed(); count != len(d.fields) {
		return fmt.Errorf("%w: rows have %d columns, and their table map %d", ErrMalformed, count, len(d.fields))
	}
	logs := 0
	if e.Kind != Insert {
		logs += d.before.choose(d.fields, &in)
	}
	if e.Kind != Delete {
		logs += d.after.choose(d.fields, &in)
	}
	if in.short || logs == 0 && len(in.rest) > 0 {
		return fmt.Errorf("%w: rows do not say which columns they hold", ErrMalformed)
	}
	if e.Kind == Update && d.mariaDB && !d.Referenced && len(d.after.fields) < len(d.fields) {
		d.allowForReplace()
	}
	// A MINIMAL insert of nothing but defaults is a row of no bytes.
	for more := logs == 0 || len(in.rest) > 0; more; more = len(in.rest) > 0 {
		before, after := d.readChange(e.Kind, &in)
		if in.short {
			return fmt.Errorf("%w: a row is cut short", ErrMalformed)
		}
		if err := each(before, after); err != nil {
			return err
		}
	}
	return nil
}

// allowForReplace keeps omitted columns from passing for unchanged. MariaDB logs a REPLACE as an update, and a MINIMAL or
// NOBLOB image of it omits the columns that went back to their defaults. Unlike most updates, it sets the primary key.
func (d *Decoder) allowForReplace() {
	logged := func(column int) bool { return isSet(d.after.bitmap, column) }
	if len(d.primaryKey) > 0 && !slices.ContainsFunc(d.primaryKey, logged) {
		return
	}
	for _, f := range d.fields {
		if f.need != row.Skip && !logged(f.index) {
			d.after.values[f.index].State = row.Unreadable
		}
	}
}

// release lets go of the event, which may be huge while the table then lies idle.
func (d *Decoder) release() {
	clear(d.before.values)
	clear(d.before.stored)
	clear(d.after.values)
	clear(d.after.stored)
	if cap(d.text) > maxKeptText {
		d.text = nil
	}
}

// choose reads which columns an event logs, and counts them.
func (m *image) choose(all []field, in *reader) int {
	bitmap := in.take(bitmapSize(len(all)))
	if !in.short && !bytes.Equal(bitmap, m.bitmap) {
		m.bitmap, m.fields, m.needed = append(m.bitmap[:0], bitmap...), m.fields[:0], m.needed[:0]
		for i, f := range all {
			if !isSet(bitmap, i) {
				continue
			}
			if f.need != row.Skip {
				m.needed = append(m.needed, len(m.fields))
			}
			m.fields = append(m.fields, f)
		}
	}
	return len(m.fields)
}

func (d *Decoder) readChange(kind Kind, in *reader) (before, after row.Row) {
	d.text = d.text[:0]
	if kind != Insert {
		d.readImage(&d.before, in, nil)
		before = d.before.visible
	}
	if kind == Delete {
		return before, nil
	}
	const hasDifferences = 1
	var differences []byte
	if kind == PartialUpdate && in.packed()&hasDifferences != 0 {
		differences = in.take(bitmapSize(d.jsonColumns))
	}
	d.readImage(&d.after, in, differences)
	if kind != Insert && d.endsRow() {
		return before, nil
	}
	return before, d.after.visible
}

// endsRow recognises a DELETE on a system-versioned table, which is logged as an update of the row's end.
func (d *Decoder) endsRow() bool {
	return d.rowEnd >= 0 && d.after.values[d.rowEnd].State == row.Present &&
		isEndOfTime(d.before.stored[d.rowEnd]) && !isEndOfTime(d.after.stored[d.rowEnd])
}

// isEndOfTime recognises the row end of a current row: the greatest TIMESTAMP(6), of 31 or 32 bits, or the greatest BIGINT.
func isEndOfTime(stored []byte) bool {
	switch string(stored) {
	case "\x7f\xff\xff\xff\x0f\x42\x3f", "\xff\xff\xff\xff\x0f\x42\x3f", "\xff\xff\xff\xff\xff\xff\xff\xff":
		return true
	default:
		return false
	}
}

// readImage reads one row. differences has a bit for each JSON column that is logged as a difference.
func (d *Decoder) readImage(m *image, in *reader, differences []byte) {
	nulls := in.take(bitmapSize(len(m.fields)))
	if in.short {
		return
	}
	if in.take(m.split(nulls, in.rest)); in.short {
		return
	}
	for _, i := range m.needed {
		f := &m.fields[i]
		stored := m.stored[f.index]
		value := &m.values[f.index]
		switch {
		case isSet(nulls, i):
			*value, m.stored[f.index] = row.Value{State: row.Null}, nil
		case differences != nil && f.jsonIndex >= 0 && isSet(differences, f.jsonIndex):
			*value = d.difference(f, stored)
		case f.spell == nil:
			*value = row.Value{Text: stored, State: row.Present}
		case m == &d.after && len(stored) > 0 && bytes.Equal(stored, d.before.stored[f.index]):
			*value = d.before.values[f.index]
		default:
			*value = d.spell(f, stored)
		}
	}
}

// split is the hot loop. It finds the bytes of each needed value, and the image's end, which may lie past the data's.
func (m *image) split(nulls, data []byte) (end int) {
	fields := m.fields
	for i := range fields {
		if isSet(nulls, i) {
			continue
		}
		f := &fields[i]
		start := end + f.prefix
		switch {
		case f.prefix == 0:
			end += f.size
		case start+4 <= len(data):
			end = start + int(binary.LittleEndian.Uint32(data[end:])&f.prefixMask)
		case start <= len(data):
			end = start + littleEndian(data[end:start])
		default:
			return start
		}
		if f.need != row.Skip && end <= len(data) {
			m.stored[f.index] = data[start:end:end]
		}
	}
	return end
}

func (d *Decoder) spell(f *field, stored []byte) row.Value {
	text, ok := f.spell(d.text, stored)
	if !ok {
		return row.Value{State: row.Unreadable}
	}
	start := len(d.text)
	d.text = text
	return row.Value{Text: text[start:len(text):len(text)], State: row.Present}
}

// changedDocument equals no stored document, since none begins with this byte.
var changedDocument = []byte{0xff}

// difference gives the value of a JSON column of which only the edits were logged.
func (d *Decoder) difference(f *field, edits []byte) row.Value {
	switch {
	case len(edits) == 0:
		return d.before.values[f.index]
	case f.need == row.Compare:
		return row.Value{Text: changedDocument, State: row.Present}
	default:
		return row.Value{State: row.Unreadable}
	}
}
