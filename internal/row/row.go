// Package row is the vocabulary that the source and the rules share: tables, columns and values.
package row

// TableName is a table's full name.
type TableName struct {
	Database string `json:"database"`
	Name     string `json:"name"`
}

func (n TableName) String() string {
	if n.Database == "" {
		return n.Name
	}
	return n.Database + "." + n.Name
}

// Table is a table's definition at one point of the source's log. It is never changed once shared. Checkpoints store its
// JSON, from which the source works out the fields that are left out of it.
type Table struct {
	TableName

	// Columns are in the table's order, with generated and invisible ones, without those the server hides.
	Columns []Column `json:"columns"`
	// PrimaryKey holds indexes into Columns.
	PrimaryKey []int `json:"primaryKey,omitempty"`
	// PartialRowAdvice tells a person why a changed row can lack a value, and how to get whole rows.
	PartialRowAdvice string `json:"-"`
	// Unread, unless empty, says why the definition of a table that exists could not be read. The table then has no columns.
	Unread string `json:"-"`
}

// Column is a column's definition, as far as spelling its values needs.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"-"`
	// Bits is the width of an Integer or a Float.
	Bits int `json:"-"`
	// Unfit says why the column cannot make a dependable key, and is empty if it can.
	Unfit string `json:"-"`
	// Type is the source's own name for the type. Outside the source it is only shown to people.
	Type     string `json:"type"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Zerofill is the width to which a number is padded with zeros, else 0.
	Zerofill int `json:"zerofill,omitempty"`
	// Length is the declared length in characters, bytes or bits, or a decimal's precision.
	Length int `json:"length,omitempty"`
	// Scale is the number of digits after the point, of a decimal or of seconds.
	Scale   int    `json:"scale,omitempty"`
	Charset string `json:"charset,omitempty"`
	// Collation is the source's name for the way in which it compares the column's text. Empty is unknown.
	Collation string `json:"collation,omitempty"`
	// Labels are the members of an Enum or a Set, in UTF-8.
	Labels    []string `json:"labels,omitempty"`
	Generated bool     `json:"generated,omitempty"`
	Virtual   bool     `json:"virtual,omitempty"`
	// Invisible marks a column that * leaves out.
	Invisible bool `json:"invisible,omitempty"`
	// RowEnd marks the column that says until when a row of a system-versioned table was current.
	RowEnd bool `json:"rowEnd,omitempty"`
	// Domain, unless nil, has all the values that the column can hold. No table has such a column.
	Domain []string `json:"-"`
}

// Need says how much of a column a rule must know.
type Need uint8

const (
	// Skip leaves the value unread.
	Skip Need = iota
	// Compare gives bytes that only tell whether an update changed the value. It works for every type.
	Compare
	// Spell gives the value as text, as a SELECT returns it: in UTF-8, with times in UTC.
	Spell
)

// State says whether a value is there.
type State uint8

const (
	// Absent means that the row image leaves the column out. After an update, that is a column it did not set.
	Absent State = iota
	// Null is SQL's NULL.
	Null
	// Present means that Text holds the value.
	Present
	// Unreadable means a value that cannot be spelt, such as a partial JSON update, or one that a REPLACE may have reset.
	// Unlike Absent, it must never be taken for unchanged.
	Unreadable
)

// Value is one column of one row. Text is valid only during the call that it is passed to.
type Value struct {
	Text  []byte
	State State
}

// Row is indexed like its table's Columns.
type Row []Value
