package spelling

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
)

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// jsonSizes has the size of each type that has a fixed one.
var jsonSizes = [256]int{
	jsonLiteral: 1, jsonInt16: 2, jsonUint16: 2, jsonInt32: 4, jsonUint32: 4, jsonInt64: 8, jsonUint64: 8, jsonDouble: 8,
}

var jsonLiterals = [...]string{"null", "true", "false"}

// maxJSONDepth is the server's own limit.
const maxJSONDepth = 100

// JSON spells MySQL's JSON. MariaDB's is text.
func JSON(dst, stored []byte) ([]byte, bool) {
	if len(stored) == 0 { // what a NOT NULL column gets when it is added, or left out of a lax insert
		return append(dst, "null"...), true
	}
	// Offsets can be made to share a value, so only a limit on the text bounds the work.
	const bestRatio = 16
	p := jsonPrinter{text: dst, limit: len(dst) + min(room(dst), 512+bestRatio*len(stored))}
	ok := p.value(stored[0], stored[1:], 0)
	return p.text, ok
}

type jsonPrinter struct {
	text  []byte
	limit int
}

// value prints the value that data begins with.
func (p *jsonPrinter) value(kind byte, data []byte, depth int) bool {
	size := jsonSizes[kind]
	if len(data) < size || depth > maxJSONDepth {
		return false
	}
	switch kind {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return p.container(kind, data, depth)
	case jsonLiteral:
		if int(data[0]) >= len(jsonLiterals) {
			return false
		}
		p.text = append(p.text, jsonLiterals[data[0]]...)
	case jsonInt16, jsonInt32, jsonInt64:
		p.text = strconv.AppendInt(p.text, signedLittleEndian(data[:size]), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		p.text = strconv.AppendUint(p.text, littleEndian(data[:size]), 10)
	case jsonDouble:
		number := math.Float64frombits(littleEndian(data[:size]))
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return false
		}
		p.text = appendJSONDouble(p.text, number)
	case jsonString:
		content, ok := counted(data)
		return ok && p.quote(content)
	case jsonOpaque:
		content, ok := counted(data[min(1, len(data)):])
		return ok && p.opaque(data[0], content)
	default:
		return false
	}
	return true
}

// container prints an object or an array: a count, a size, an entry for each key, and one for each value.
// An entry for a value holds its type, and its offset or, if it fits, the value itself.
func (p *jsonPrinter) container(kind byte, data []byte, depth int) bool {
	word, keyEntry, brackets := 2, 0, "[]"
	if kind == jsonLargeObject || kind == jsonLargeArray {
		word = 4
	}
	if kind == jsonSmallObject || kind == jsonLargeObject {
		keyEntry, brackets = word+2, "{}"
	}
	if len(data) < 2*word {
		return false
	}
	count := int(littleEndian(data[:word]))
	if len(data) < 2*word+count*(keyEntry+1+word) {
		return false
	}
	keys, values := data[2*word:], data[2*word+count*keyEntry:]

	p.text = append(p.text, brackets[0])
	for i := range count {
		if i > 0 {
			p.text = append(p.text, ", "...)
		}
		if keyEntry > 0 && !p.key(data, keys[i*keyEntry:][:keyEntry]) {
			return false
		}
		entry := values[i*(1+word):][:1+word]
		value := entry[1:]
		if size := jsonSizes[entry[0]]; size == 0 || size > word {
			value = data[min(int(littleEndian(value)), len(data)):]
		}
		if !p.value(entry[0], value, depth+1) || len(p.text) > p.limit {
			return false
		}
	}
	p.text = append(p.text, brackets[1])
	return true
}

// key prints the key of an entry, which is an offset and two bytes of length.
func (p *jsonPrinter) key(data, entry []byte) bool {
	start := int(littleEndian(entry[:len(entry)-2]))
	end := start + int(littleEndian(entry[len(entry)-2:]))
	if end > len(data) || !p.quote(data[start:end]) {
		return false
	}
	p.text = append(p.text, ": "...)
	return true
}

// counted gives the bytes that follow their own length.
func counted(data []byte) ([]byte, bool) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, false
	}
	return data[size:][:length], true
}

var jsonEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func (p *jsonPrinter) quote(content []byte) bool {
	p.text = append(p.text, '"')
	for i, b := range content {
		switch {
		case len(p.text) > p.limit:
			return false
		case jsonEscapes[b] != 0:
			p.text = append(p.text, '\\', jsonEscapes[b])
		case b < ' ':
			p.text = hex.AppendEncode(append(p.text, `\u00`...), content[i:i+1])
		default:
			p.text = append(p.text, b)
		}
	}
	p.text = append(p.text, '"')
	return true
}

// The column types that an opaque value is not printed in base64 for.
const (
	opaqueTimestamp = 7
	opaqueDate      = 10
	opaqueTime      = 11
	opaqueDatetime  = 12
	opaqueDecimal   = 246
	opaqueString    = 253
)

// opaque prints a value of one of SQL's types.
func (p *jsonPrinter) opaque(columnType byte, content []byte) bool {
	switch columnType {
	case opaqueDecimal:
		if len(content) < 3 || DecimalSize(int(content[0]), int(content[1])) != len(content)-2 {
			return false
		}
		p.text = appendDecimal(p.text, content[2:], int(content[0]), int(content[1]), false)
	case opaqueTimestamp, opaqueDate, opaqueTime, opaqueDatetime:
		if len(content) != 8 {
			return false
		}
		p.text = append(appendJSONTemporal(append(p.text, '"'), columnType, signedLittleEndian(content)), '"')
	case opaqueString:
		return p.quote(content)
	default:
		if len(p.text)+len(content) > p.limit {
			return false
		}
		p.text = append(appendJSONBase64(append(p.text, '"'), columnType, content), '"')
	}
	return true
}

func appendJSONTemporal(dst []byte, columnType byte, packed int64) []byte {
	dst, n := appendSign(dst, packed)
	whole, micros := splitFraction(n, MaxSecondsScale)
	switch columnType {
	case opaqueDate:
		return appendPackedDate(dst, whole)
	case opaqueTime:
		return appendFraction(appendPackedClock(dst, whole), micros, MaxSecondsScale)
	default:
		return appendFraction(appendPackedDatetime(dst, whole), micros, MaxSecondsScale)
	}
}

func appendJSONBase64(dst []byte, columnType byte, content []byte) []byte {
	const bytesPerLine = 57
	dst = append(strconv.AppendUint(append(dst, "base64:type"...), uint64(columnType), 10), ':')
	for ; len(content) > bytesPerLine; content = content[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, content[:bytesPerLine]), `\n`...)
	}
	return base64.StdEncoding.AppendEncode(dst, content)
}

// appendJSONDouble writes the shortest digits, with an exponent only for the tiny and for large whole numbers.
func appendJSONDouble(dst []byte, f float64) []byte {
	size, whole := math.Abs(f), f == math.Trunc(f)
	if size == 0 || size >= 1e-15 && (size < 1e15 || !whole) {
		if whole {
			return strconv.AppendFloat(dst, f, 'f', 1, 64)
		}
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		return append(dst[:start+plus], dst[start+plus+1:]...)
	}
	return dst
}
