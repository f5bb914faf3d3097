package query

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// family is the same for columns of which the server compares one with the other just as it does with the other's value in a
// literal. Only then does a lookup find what the join finds. It is empty for a column that is like no other.
func (c *column) family() string {
	origins, always := c.origins()
	if !always {
		return ""
	}
	family := familyOf(origins[0].definition())
	if slices.ContainsFunc(origins, func(other *column) bool { return familyOf(other.definition()) != family }) {
		return ""
	}
	return family
}

func familyOf(c row.Column) string {
	switch {
	case c.Unfit != "", slices.Contains(c.Labels, ""): // an invalid value reads as that label, and does not match it
		return ""
	case c.Kind == row.Enum && c.Collation != "":
		return "enum " + c.Collation // through an index, it takes the text "1" for its first label
	case isText(c):
		return c.Collation
	}
	switch c.Kind {
	case row.Integer, row.Decimal:
		return "number"
	case row.FixedBytes, row.Bytes, row.LongBytes:
		return "bytes"
	case row.Year, row.Date, row.DateTime, row.Time, row.UUID, row.IPv4, row.IPv6, row.BitField:
		return c.Type
	}
	return ""
}

func isText(c row.Column) bool {
	return c.Kind == row.Text || c.Kind == row.LongText || c.Kind == row.Enum
}

// speltAlike says that equal values of two columns of one family have the same text. Most collations take "BOB" or "bob " for "bob".
func speltAlike(a, b row.Column) bool {
	switch {
	case isText(a):
		return strings.HasSuffix(a.Collation, "_0900_bin") || strings.HasSuffix(a.Collation, "_nopad_bin")
	case a.Kind == row.BitField || a.Kind == row.Year:
		return a.Length == b.Length
	case a.Zerofill != 0 && a.Kind != b.Kind:
		return false
	}
	return a.Scale == b.Scale && a.Zerofill == b.Zerofill
}

// rivals says that one value, such as 1 or a day, has different texts in two columns. A column of text holds whatever it is given.
func rivals(a, b row.Column) bool {
	switch {
	case isText(a) || isText(b) || a.IsBinary() || b.IsBinary():
		return false
	case a.IsNumber() && b.IsNumber():
		return a.Scale != b.Scale || a.Zerofill != b.Zerofill
	}
	return a.Kind != b.Kind || !speltAlike(a, b)
}
