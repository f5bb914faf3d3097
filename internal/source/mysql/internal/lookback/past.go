package lookback

import (
	"encoding/binary"
	"slices"

	"github.com/unstale/unstale/internal/row"
)

const (
	// pastBudget bounds the bytes that the rows of one snapshot take, with rowCost counted for each and valueCost for each value.
	pastBudget = 32 << 20
	rowCost    = 192
	valueCost  = 32
)

// past is the state of the tables at one point of the journal, as far as it has been read from one snapshot. Where it is not
// known whether a change happened, a row has several versions, and the true one is among them.
type past struct {
	reader   *Reader
	snapshot *snapshot
	tables   map[*Table]*tableRows
	// through is the number of the last event that was taken from the journal.
	through uint64
	size    int
	// ended says that the snapshot can be read no more.
	ended bool
	// weights holds what the server compares in place of a text.
	weights map[collated]string
}

// tableRows is one table's part of a past.
type tableRows struct {
	*Table

	// lost says that the rows are no longer known.
	lost    bool
	byName  map[string]*storedRow
	indexes map[*Key]*index
	// decoded and then logged hold the events that have yet to be applied. Decoding waits until the table is needed.
	decoded []loggedRows
	logged  []*Event
}

// storedRow is all that has one primary key.
type storedRow struct {
	versions []*version
	// read says that the snapshot's row, if there is one, is among the versions or has been superseded.
	read bool
	// blurred says that the snapshot may or may not hold some change of the row.
	blurred bool
}

type version struct {
	values row.Row
	of     *storedRow
	// sure says that the row is known to be there, with these values.
	sure, fromSnapshot bool
	// gone says that the version has been superseded. Indexes drop it when they next meet it.
	gone bool
}

// index finds the children of one key.
type index struct {
	byValue map[string][]*version
	// fresh holds the versions that are yet to be entered, which may take a query.
	fresh []*version
	// read holds the values whose children have been read from the snapshot.
	read map[string]bool
}

func newPast(reader *Reader, s *snapshot) *past {
	return &past{reader: reader, snapshot: s, tables: map[*Table]*tableRows{}, through: s.holds, weights: map[collated]string{}}
}

func (p *past) rowsOf(t *Table) *tableRows {
	if p.tables[t] == nil {
		rows := &tableRows{Table: t, lost: t.opaque, byName: map[string]*storedRow{}, indexes: map[*Key]*index{}}
		for _, k := range t.ownKeys {
			rows.indexes[k] = &index{byValue: map[string][]*version{}, read: map[string]bool{}}
		}
		p.tables[t] = rows
	}
	return p.tables[t]
}

// lose gives up on a table's rows. The cascades from those rows can no longer be followed, so the tables below are lost too.
func (p *past) lose(t *Table) {
	t.Below(func(below *Table) { *p.rowsOf(below) = tableRows{Table: below, lost: true} })
}

// charge says whether the budget has room for a row.
func (p *past) charge(values row.Row) bool {
	size := rowCost
	for _, v := range values {
		size += valueCost + len(v.Text)
	}
	p.size += size
	return p.size <= pastBudget
}

// nameOf identifies a row. Without a primary key all its values do, and rows that are alike count as one.
func (t *tableRows) nameOf(values row.Row) (name string, known bool) {
	if t.identity != nil {
		values = pick(values, t.identity)
	}
	return encode(values), !slices.ContainsFunc(values, func(v row.Value) bool { return !v.Known() })
}

func pick(values row.Row, places []int) row.Row {
	picked := make(row.Row, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}

func encode(values row.Row) string {
	var text []byte
	for _, v := range values {
		text = append(binary.AppendUvarint(append(text, byte(v.State)), uint64(len(v.Text))), v.Text...)
	}
	return string(text)
}

func (t *tableRows) row(name string) *storedRow {
	if t.byName[name] == nil {
		t.byName[name] = &storedRow{}
	}
	return t.byName[name]
}

// add puts in a version, unless the row has it already. It fails if the row's primary key is unknown.
func (t *tableRows) add(v version) bool {
	name, known := t.nameOf(v.values)
	if !known || t.lost {
		return false
	}
	v.of = t.row(name)
	for _, other := range v.of.versions {
		if slices.EqualFunc(other.values, v.values, same) {
			other.sure, other.fromSnapshot = other.sure && v.sure, other.fromSnapshot || v.fromSnapshot
			return true
		}
	}
	v.of.versions = append(v.of.versions, &v)
	for _, index := range t.indexes {
		index.fresh = append(index.fresh, &v)
	}
	return true
}

// addFromSnapshot takes a row that has been read.
func (t *tableRows) addFromSnapshot(values row.Row) {
	name, _ := t.nameOf(values)
	if stored := t.row(name); !stored.read {
		stored.read = true
		t.add(version{values: values, sure: !stored.blurred && t.identity != nil, fromSnapshot: true})
	}
}

// supersede removes a row's versions, for a logged change. If the snapshot may be later than that change, its own version stays.
func (r *storedRow) supersede(blurred bool) {
	r.blurred, r.read = blurred, r.read || !blurred
	r.versions = slices.DeleteFunc(r.versions, func(v *version) bool {
		v.sure, v.gone = false, !blurred || !v.fromSnapshot
		return v.gone
	})
}

func (v *version) remove() {
	v.gone = true
	v.of.versions = slices.DeleteFunc(v.of.versions, func(other *version) bool { return other == v })
}
