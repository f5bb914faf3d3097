package pattern

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/row"
)

var (
	// Number is any integer or decimal.
	Number = Sequence{Optional(Literal("-")), Run{digits, 1, Unbounded}, Optional(Literal("."), Run{digits, 1, Unbounded})}
	// AnyInteger is any signed or unsigned 64-bit integer.
	AnyInteger = Integer{Min: math.MinInt64, Max: math.MaxUint64}
	// UUID is a UUID's text, in lower case.
	UUID = Sequence{Hex(8, 8), Literal("-"), Hex(4, 4), Literal("-"), Hex(4, 4), Literal("-"), Hex(4, 4), Literal("-"), Hex(12, 12)}

	date  = Sequence{Digits(4), Literal("-"), Integer{Max: 12, Width: 2}, Literal("-"), Integer{Max: 31, Width: 2}}
	sixty = Sequence{Literal(":"), Integer{Max: 59, Width: 2}}
	octet = Integer{Max: 255}
	inet4 = Sequence{octet, Literal("."), octet, Literal("."), octet, Literal("."), octet}
	inet6 = Sequence{Hex(0, 4), Literal(":"), Run{digits + "abcdef:.", 1, 44}}
)

// OfColumn is the shape of a column's values as SELECT spells them.
func OfColumn(c row.Column) Shape {
	// A definition may come from a damaged checkpoint.
	if min(c.Length, c.Scale, c.Zerofill) < 0 || max(c.Length, c.Scale, c.Zerofill) > math.MaxInt/2 {
		return OneOf{}
	}
	if c.Domain != nil {
		values := make(OneOf, len(c.Domain))
		for i, text := range c.Domain {
			values[i] = Literal(text)
		}
		return values
	}
	switch c.Kind {
	case row.Integer:
		largest := uint64(math.MaxUint64) >> (64 - c.Bits)
		if c.Unsigned {
			return Integer{Max: largest, Width: c.Zerofill}
		}
		return Integer{Min: -int64(largest/2) - 1, Max: largest / 2}
	case row.Decimal:
		return Sequence{Optional(Literal("-")), Run{digits, 1, max(c.Length-c.Scale, 1)}, fraction(c)}
	case row.Year:
		return OneOf{Digits(4), Digits(2)}
	case row.Date:
		return date
	case row.DateTime:
		return Sequence{date, Literal(" "), Integer{Max: 23, Width: 2}, sixty, sixty, fraction(c)}
	case row.Time:
		return Sequence{Optional(Literal("-")), Integer{Max: 838, Width: 2}, sixty, sixty, fraction(c)}
	case row.Enum:
		return append(OneOf{Literal("")}, labels(c)...) // an invalid value becomes empty outside strict mode
	case row.Set:
		return Members(labels(c))
	case row.UUID:
		return UUID
	case row.IPv4:
		return inet4
	case row.IPv6:
		return inet6
	case row.BitField:
		return Binary{Length: (c.Length + 7) / 8}
	case row.FixedBytes:
		return Binary{Length: c.Length}
	case row.Bytes:
		return Text{Max: c.Length, Bytes: true}
	case row.Text:
		return Text{Max: c.Length}
	}
	return AnyText
}

// labels allows for the server's showing "?" in place of what utf8mb3 lacks, such as an emoji.
func labels(c row.Column) (shapes []Shape) {
	garbled := OneOf{Literal("?"), Run{AnyBytes(0).Alphabet[utf8.RuneSelf:], 1, utf8.UTFMax}}
	for _, label := range c.Labels {
		var parts Sequence
		for text := range strings.SplitSeq(label, "?") {
			parts = append(parts, garbled, Literal(text))
		}
		shapes = append(shapes, parts[1:])
	}
	return shapes
}

func fraction(c row.Column) Shape {
	if c.Scale == 0 {
		return Sequence{}
	}
	return Sequence{Literal("."), Digits(c.Scale)}
}
