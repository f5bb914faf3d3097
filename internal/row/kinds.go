package row

// Kind is what a column holds, in terms that are the same for every source. It says how the column's values are
// spelt, that is, written as text.
type Kind uint8

const (
	// Unknown is a type that the source cannot spell.
	Unknown Kind = iota
	// Integer has Bits, and may be Unsigned and Zerofill.
	Integer
	// Decimal has Length digits, Scale of them after the point.
	Decimal
	// Float is an approximate number of 32 or 64 Bits.
	Float
	// Year is four digits, or two.
	Year
	// Date is spelt as 2006-01-02.
	Date
	// DateTime is spelt as 2006-01-02 15:04:05, with Scale digits after the seconds.
	DateTime
	// Time is a time of day or a duration, spelt as 15:04:05, with Scale digits after the seconds.
	Time
	// Text has up to Length characters.
	Text
	// LongText has any number of characters.
	LongText
	// Enum is one of the Labels.
	Enum
	// Set is some of the Labels, joined by commas.
	Set
	// JSON is a document's text.
	JSON
	// UUID is spelt in lower case, with hyphens.
	UUID
	// IPv4 is an address in dotted decimals.
	IPv4
	// IPv6 is an address in hexadecimal groups.
	IPv6
	// BitField is a number of Length bits, spelt as bytes with the highest first.
	BitField
	// FixedBytes has exactly Length bytes.
	FixedBytes
	// Bytes has up to Length bytes.
	Bytes
	// LongBytes has any number of bytes.
	LongBytes
	// Opaque is bytes in a format of the source's own, such as a geometry.
	Opaque
)

// IsNumber says that the column is spelt in decimal digits.
func (c Column) IsNumber() bool {
	return c.Kind == Integer || c.Kind == Decimal || c.Kind == Float || c.Kind == Year
}

// IsBinary says that the column holds bytes, not text.
func (c Column) IsBinary() bool {
	return c.Kind == FixedBytes || c.Kind == Bytes || c.Kind == LongBytes || c.Kind == Opaque
}

// Stored gives the column without what only a query can tell: two such columns hold the same values, and spell them alike.
func (c Column) Stored() Column {
	c.Collation, c.Invisible = "", false
	return c
}
