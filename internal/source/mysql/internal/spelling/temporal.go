package spelling

import "time"

// MaxSecondsScale is the most digits that a fraction of a second has.
const MaxSecondsScale = 6

// Year spells YEAR. MariaDB still has one of two digits.
func Year(digits int) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		year := uint64(stored[0])
		if digits == 2 {
			return appendPadded(dst, year%100, 2), true
		}
		if year > 0 {
			year += 1900
		}
		return appendPadded(dst, year, 4), true
	}
}

// Date spells DATE.
func Date(dst, stored []byte) ([]byte, bool) {
	n := littleEndian(stored)
	return appendDate(dst, n>>9, n>>5&15, n&31), true
}

// Time spells TIME.
func Time(scale int) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		dst, n := appendSign(dst, offsetBinary(stored))
		clock, micros := splitFraction(n, scale)
		return appendFraction(appendPackedClock(dst, clock), micros, scale), true
	}
}

// Datetime spells DATETIME.
func Datetime(scale int) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		whole, micros := splitFraction(uint64(offsetBinary(stored)), scale)
		return appendFraction(appendPackedDatetime(dst, whole), micros, scale), true
	}
}

// Timestamp spells TIMESTAMP.
func Timestamp(scale int) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		seconds, micros := splitFraction(bigEndian(stored), scale)
		return appendInstant(dst, seconds, micros, scale), true
	}
}

// offsetBinary reads a big-endian number to which half its range was added, so that it sorts as bytes.
func offsetBinary(stored []byte) int64 { return int64(bigEndian(stored) - 1<<(8*len(stored)-1)) }

// splitFraction takes off the low bytes, which hold two digits of the fraction each.
func splitFraction(n uint64, scale int) (whole, micros uint64) {
	size := (scale + 1) / 2
	return n >> (8 * size), n & (1<<(8*size) - 1) * powersOfTen[MaxSecondsScale-2*size]
}

func appendInstant(dst []byte, seconds, micros uint64, scale int) []byte {
	if seconds == 0 && micros == 0 {
		return appendFraction(appendPackedDatetime(dst, 0), 0, scale)
	}
	year, month, day := time.Unix(int64(seconds), 0).UTC().Date()
	dst = append(appendDate(dst, uint64(year), uint64(month), uint64(day)), ' ')
	return appendFraction(appendClock(dst, seconds/3600%24, seconds/60%60, seconds%60), micros, scale)
}

// A packed datetime has a packed clock in its low bits.
const clockBits = 17

func appendPackedDatetime(dst []byte, n uint64) []byte {
	return appendPackedClock(append(appendPackedDate(dst, n), ' '), n&(1<<clockBits-1))
}

func appendPackedDate(dst []byte, n uint64) []byte {
	months, day := n>>(clockBits+5), n>>clockBits&31
	return appendDate(dst, months/13, months%13, day)
}

func appendPackedClock(dst []byte, n uint64) []byte { return appendClock(dst, n>>12, n>>6&63, n&63) }

func appendDate(dst []byte, year, month, day uint64) []byte {
	return appendPart(appendPart(appendPadded(dst, year, 4), '-', month), '-', day)
}

func appendClock(dst []byte, hours, minutes, seconds uint64) []byte {
	return appendPart(appendPart(appendPadded(dst, hours, 2), ':', minutes), ':', seconds)
}

func appendPart(dst []byte, separator byte, n uint64) []byte {
	return append(dst, separator, '0'+byte(n/10), '0'+byte(n%10))
}

func appendFraction(dst []byte, micros uint64, scale int) []byte {
	if scale == 0 {
		return dst
	}
	return appendPadded(append(dst, '.'), micros/powersOfTen[MaxSecondsScale-scale], scale)
}
