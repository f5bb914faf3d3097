// Package spelling turns a column's stored bytes into the text that SELECT returns on a utf8mb4 connection in UTC.
package spelling

import "strconv"

// Func appends the spelling of a stored value to dst. Where it cannot be sure of the spelling, it says so
// and never guesses. A value of a fixed-size type must have that size.
type Func func(dst, stored []byte) (text []byte, ok bool)

// MaxExpansion is the most bytes that a JSON document or a COMPRESSED value is spelt in.
const MaxExpansion = 16 << 20

// maxText bounds all that is spelt into one buffer, which holds the old and the new image of a row.
const maxText = 4 * MaxExpansion

// room is the most bytes that a JSON document or a COMPRESSED value may add to dst.
func room(dst []byte) int { return max(0, min(MaxExpansion, maxText-len(dst))) }

// Never is the Func of what cannot be spelt.
func Never(dst, _ []byte) ([]byte, bool) { return dst, false }

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// appendPadded appends n, with leading zeros up to width.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for rest := n / 10; width > 1; width-- {
		if rest == 0 {
			dst = append(dst, '0')
		}
		rest /= 10
	}
	return strconv.AppendUint(dst, n, 10)
}

func littleEndian(b []byte) (n uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | uint64(b[i])
	}
	return n
}

func signedLittleEndian(b []byte) int64 {
	unused := 64 - 8*len(b)
	return int64(littleEndian(b)<<unused) >> unused
}

func bigEndian(b []byte) (n uint64) {
	for _, next := range b {
		n = n<<8 | uint64(next)
	}
	return n
}

// appendSign appends a minus if n needs one, and gives n's magnitude.
func appendSign(dst []byte, n int64) ([]byte, uint64) {
	if n < 0 {
		return append(dst, '-'), uint64(-n)
	}
	return dst, uint64(n)
}
