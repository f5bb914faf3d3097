package spelling

import (
	"math/bits"
	"strings"
)

// Enum spells ENUM.
func Enum(labels []string, charset string) Func {
	doubtful := doubtfulLabels(labels, charset)
	return func(dst, stored []byte) ([]byte, bool) {
		n := littleEndian(stored)
		if n == 0 { // what an invalid value becomes outside strict mode
			return dst, true
		}
		if n > uint64(len(labels)) || doubtful[n-1] {
			return dst, false
		}
		return append(dst, labels[n-1]...), true
	}
}

// Set spells SET.
func Set(labels []string, charset string) Func {
	doubtful := doubtfulLabels(labels, charset)
	return func(dst, stored []byte) ([]byte, bool) {
		start := len(dst)
		for members := littleEndian(stored); members != 0; members &= members - 1 {
			i := bits.TrailingZeros64(members)
			if i >= len(labels) || doubtful[i] {
				return dst, false
			}
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, labels[i]...)
		}
		return dst, true
	}
}

// doubtfulLabels marks those that information_schema may have garbled: it shows "?" for what utf8mb3 lacks.
func doubtfulLabels(labels []string, charset string) []bool {
	beyondUTF8MB3 := CharacterSize(charset) == 4 || charset == "binary"
	doubtful := make([]bool, len(labels))
	for i, label := range labels {
		doubtful[i] = beyondUTF8MB3 && strings.Contains(label, "?")
	}
	return doubtful
}
