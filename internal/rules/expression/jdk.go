package expression

import (
	"encoding/binary"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/rules/pattern"
)

// What java.io.ObjectOutputStream writes before the value itself.
const (
	jdkMagic            = "\xac\xed\x00\x05"
	jdkStringHeader     = jdkMagic + "t"
	jdkLongStringHeader = jdkMagic + "|"
	jdkNumberClass      = "xr\x00\x10java.lang.Number\x86\xac\x95\x1d\x0b\x94\xe0\x8b\x02\x00\x00xp"
	jdkLongHeader       = jdkMagic + "sr\x00\x0ejava.lang.Long\x3b\x8b\xe4\x90\xcc\x8f\x23\xdf\x02\x00\x01J\x00\x05value" + jdkNumberClass
	jdkIntegerHeader    = jdkMagic + "sr\x00\x11java.lang.Integer\x12\xe2\xa0\xa4\xf7\x81\x87\x38\x02\x00\x01I\x00\x05value" + jdkNumberClass
)

func jdkString(text string) string {
	encoded := modifiedUTF8(text)
	if len(encoded) > math.MaxUint16 {
		return string(binary.BigEndian.AppendUint64([]byte(jdkLongStringHeader), uint64(len(encoded)))) + encoded
	}
	return string(binary.BigEndian.AppendUint16([]byte(jdkStringHeader), uint16(len(encoded)))) + encoded
}

// modifiedUTF8 is Java's: NUL takes two bytes, and each half of a surrogate pair three.
func modifiedUTF8(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == 0:
			encoded = append(encoded, 0xc0, 0x80)
		case utf16.IsSurrogate(rune(unit)):
			encoded = append(encoded, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		default:
			encoded = utf8.AppendRune(encoded, rune(unit))
		}
	}
	return string(encoded)
}

func jdkStringShape(text pattern.Shape) pattern.Shape {
	length := pattern.OneOf{
		pattern.Sequence{pattern.Framing("t"), pattern.AnyBytes(2)},
		pattern.Sequence{pattern.Framing("|"), pattern.AnyBytes(8)},
	}
	return pattern.Sequence{pattern.Framing(jdkMagic), length, pattern.Reencoded(text, modifiedUTF8)}
}

func jdkNumber(header string, size int) textFunction {
	return textFunction{
		binary: true,
		shape:  always(pattern.Sequence{pattern.Framing(header), pattern.AnyBytes(size)}),
		apply: func(text string) (string, error) {
			n, err := strconv.ParseInt(text, 10, 8*size)
			return header + string(binary.BigEndian.AppendUint64(nil, uint64(n))[8-size:]), err
		},
	}
}
