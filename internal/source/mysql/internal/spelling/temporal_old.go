package spelling

// MariaDB keeps these formats in tables made before 10.1, or with mysql56_temporal_format off.
// Without a fraction they are MySQL 5.5's, and with one they count in units of its last digit.

// OldTime spells a TIME of the old format.
func OldTime(scale int) Func {
	if scale == 0 {
		return func(dst, stored []byte) ([]byte, bool) {
			dst, digits := appendSign(dst, signedLittleEndian(stored))
			return appendClock(dst, digits/1e4, digits/100%100, digits%100), true
		}
	}
	const zero = 839 * 3600 // added so that no time is negative
	return func(dst, stored []byte) ([]byte, bool) {
		dst, units := appendSign(dst, int64(bigEndian(stored)-zero*powersOfTen[scale]))
		seconds, micros := splitUnits(units, scale)
		return appendFraction(appendClock(dst, seconds/3600, seconds/60%60, seconds%60), micros, scale), true
	}
}

// OldDatetime spells a DATETIME of the old format.
func OldDatetime(scale int) Func {
	if scale == 0 {
		return func(dst, stored []byte) ([]byte, bool) {
			digits := littleEndian(stored)
			dst = append(appendDate(dst, digits/1e10, digits/1e8%100, digits/1e6%100), ' ')
			return appendClock(dst, digits/1e4%100, digits/100%100, digits%100), true
		}
	}
	return func(dst, stored []byte) ([]byte, bool) {
		seconds, micros := splitUnits(bigEndian(stored), scale)
		days := seconds / (24 * 3600)
		dst = append(appendDate(dst, days/32/13, days/32%13, days%32), ' ')
		return appendFraction(appendClock(dst, seconds/3600%24, seconds/60%60, seconds%60), micros, scale), true
	}
}

// OldTimestamp spells a TIMESTAMP of the old format.
func OldTimestamp(scale int) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		if scale == 0 {
			return appendInstant(dst, littleEndian(stored), 0, 0), true
		}
		_, micros := splitUnits(bigEndian(stored[4:]), scale)
		return appendInstant(dst, bigEndian(stored[:4]), micros, scale), true
	}
}

func splitUnits(units uint64, scale int) (seconds, micros uint64) {
	return units / powersOfTen[scale], units % powersOfTen[scale] * powersOfTen[MaxSecondsScale-scale]
}
