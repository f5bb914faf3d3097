package spelling

import (
	"math"
	"strconv"
)

// Integer spells TINYINT to BIGINT. zerofill is the width to pad to.
func Integer(unsigned bool, zerofill int) Func {
	if unsigned {
		return func(dst, stored []byte) ([]byte, bool) {
			return appendPadded(dst, littleEndian(stored), zerofill), true
		}
	}
	return func(dst, stored []byte) ([]byte, bool) {
		return strconv.AppendInt(dst, signedLittleEndian(stored), 10), true
	}
}

// Float spells FLOAT and DOUBLE as the shortest text that parses to them, which is not always SELECT's.
func Float(dst, stored []byte) ([]byte, bool) {
	bits := littleEndian(stored)
	if len(stored) == 4 {
		return strconv.AppendFloat(dst, float64(math.Float32frombits(uint32(bits))), 'g', -1, 32), true
	}
	return strconv.AppendFloat(dst, math.Float64frombits(bits), 'g', -1, 64), true
}

// A decimal is stored in big-endian groups of nine digits, counted outwards from the point.
const groupDigits = 9

// groupSizes is the bytes of a group, by its digits.
var groupSizes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

// DecimalSize is the bytes that a DECIMAL is stored in, or 0 if there is no such type.
func DecimalSize(precision, scale int) int {
	if scale < 0 || scale > precision {
		return 0
	}
	size := func(digits int) int { return digits/groupDigits*4 + groupSizes[digits%groupDigits] }
	return size(precision-scale) + size(scale)
}

// Decimal spells DECIMAL.
func Decimal(precision, scale int, zerofill bool) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		return appendDecimal(dst, stored, precision, scale, zerofill), true
	}
}

func appendDecimal(dst, stored []byte, precision, scale int, zerofill bool) []byte {
	// The top bit is flipped, and a negative number has all its bits flipped as well.
	var negation byte
	if stored[0]&0x80 == 0 {
		dst, negation = append(dst, '-'), 0xff
	}
	flip := negation ^ 0x80
	group := func(digits int) (n uint64) {
		for _, b := range stored[:groupSizes[digits]] {
			n, flip = n<<8|uint64(b^flip), negation
		}
		stored = stored[groupSizes[digits]:]
		return n
	}

	start := len(dst)
	for left := precision - scale; left > 0; {
		digits := (left-1)%groupDigits + 1
		if n := group(digits); zerofill || len(dst) > start {
			dst = appendPadded(dst, n, digits)
		} else if n > 0 {
			dst = strconv.AppendUint(dst, n, 10)
		}
		left -= digits
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= groupDigits {
		digits := min(left, groupDigits)
		dst = appendPadded(dst, group(digits), digits)
	}
	return dst
}
