package spelling

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
)

// The first byte of a COMPRESSED value is 0 if the rest is not compressed, and else has these parts.
const (
	methodMask     = 0xf0
	methodDeflate  = 0x80
	noZlibWrapper  = 0x08
	lengthSizeMask = 0x07
)

const zlibHeaderSize = 2

// Compressed spells a column that MariaDB has COMPRESSED. text is the Func of its character set.
func Compressed(text Func) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		start := len(dst)
		dst, ok := appendInflated(dst, stored)
		if !ok || text == nil {
			return dst, ok
		}
		end := len(dst)
		dst, ok = text(dst, dst[start:end])
		return append(dst[:start], dst[end:]...), ok
	}
}

func appendInflated(dst, stored []byte) ([]byte, bool) {
	if len(stored) == 0 {
		return dst, true
	}
	header, rest := stored[0], stored[1:]
	if header == 0 {
		return append(dst, rest...), true
	}
	lengthSize := int(header & lengthSizeMask)
	skip := lengthSize
	if header&noZlibWrapper == 0 {
		skip += zlibHeaderSize
	}
	if header&methodMask != methodDeflate || len(rest) < skip {
		return dst, false
	}
	const bestRatio = 1032 // of deflate: a length beyond it is false
	length := bigEndian(rest[:lengthSize])
	if length > uint64(min(room(dst), bestRatio*len(rest))) {
		return dst, false
	}
	start := len(dst)
	dst = slices.Grow(dst, int(length))[:start+int(length)]
	return dst, inflate(dst[start:], rest[skip:]) == nil
}

type inflater struct {
	input  bytes.Reader
	output io.Reader
}

var inflaters = sync.Pool{New: func() any { return &inflater{output: flate.NewReader(nil)} }}

func inflate(into, deflated []byte) error {
	in := inflaters.Get().(*inflater)
	defer inflaters.Put(in)
	in.input.Reset(deflated)
	if err := in.output.(flate.Resetter).Reset(&in.input, nil); err != nil {
		return err
	}
	_, err := io.ReadFull(in.output, into)
	return err
}
