package change

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/unstale/unstale/internal/row"
)

// Never is the Speller of what cannot be spelt.
func Never(dst, _ []byte) ([]byte, bool) { return dst, false }

// AsItIs is the Speller of what the publisher spells as SELECT does.
func AsItIs(dst, value []byte) ([]byte, bool) { return append(dst, value...), true }

// IsDigits says that text is one or more decimal digits.
func IsDigits(text []byte) bool {
	return len(text) > 0 && !bytes.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// AppendNumber takes an integer or a decimal in plain digits, and gives it the column's scale and zeros.
func AppendNumber(dst, number []byte, c row.Column) ([]byte, bool) {
	magnitude, negative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, _ := bytes.Cut(magnitude, []byte("."))
	if !IsDigits(whole) || negative && c.Unsigned {
		return dst, false
	}
	if negative {
		dst = append(dst, '-')
	}
	width := c.Zerofill
	if c.Kind == row.Decimal && width > 0 {
		width = c.Length - c.Scale
	} else if c.Kind == row.Year {
		width = 4
	}
	for range width - len(whole) {
		dst = append(dst, '0')
	}
	return AppendFraction(append(dst, whole...), fraction, c.Scale)
}

// AppendFraction gives the digits after a point that many places. It fails if any but zeros would be cut off.
func AppendFraction(dst, digits []byte, scale int) ([]byte, bool) {
	digits = bytes.TrimRight(digits, "0")
	if len(digits) > scale || len(digits) > 0 && !IsDigits(digits) {
		return dst, false
	}
	if scale > 0 {
		dst = append(append(dst, '.'), digits...)
	}
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return dst, true
}

// AppendInstant spells a time in UTC.
func AppendInstant(dst []byte, at time.Time, scale int) ([]byte, bool) {
	var nanos [10]byte
	return AppendFraction(at.UTC().AppendFormat(dst, time.DateTime), strconv.AppendInt(nanos[:0], int64(1e9+at.Nanosecond()), 10)[1:], scale)
}

// Float spells as the binlog's source does, for `when`.
func Float(bits int) Speller {
	return func(dst, value []byte) ([]byte, bool) {
		number, err := strconv.ParseFloat(string(value), bits)
		return strconv.AppendFloat(dst, number, 'g', -1, bits), err == nil && !math.IsNaN(number)
	}
}

// AppendBits spells a BIT column's number as its bytes.
func AppendBits(dst []byte, number uint64, c row.Column) []byte {
	for i := (c.Length+7)/8 - 1; i >= 0; i-- {
		dst = append(dst, byte(number>>(8*i)))
	}
	return dst
}

// PadBytes gives the value that began at start a BINARY column's zero bytes, which the binlog drops.
func PadBytes(dst []byte, start int, c row.Column) []byte {
	if c.Kind == row.FixedBytes {
		return append(dst, make([]byte, max(0, c.Length-len(dst)+start))...)
	}
	return dst
}

// AppendDocument spaces a JSON document as MySQL does.
func AppendDocument(dst, document []byte) []byte {
	inString, escaped := false, false
	for _, b := range document {
		switch {
		case inString:
			dst, inString, escaped = append(dst, b), escaped || b != '"', !escaped && b == '\\'
		case b == ',' || b == ':':
			dst = append(dst, b, ' ')
		case b != ' ':
			dst, inString = append(dst, b), b == '"'
		}
	}
	return dst
}
