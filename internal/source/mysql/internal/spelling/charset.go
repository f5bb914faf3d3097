package spelling

import (
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// CharsetName gives a character set's one name. Columns without one are binary.
func CharsetName(name string) string {
	switch name {
	case "":
		return "binary"
	case "utf8":
		return "utf8mb3"
	default:
		return name
	}
}

// CharacterSize is the most bytes that a character takes, or 0 for a character set that cannot be spelt.
func CharacterSize(charset string) int { return charsets[CharsetName(charset)].size }

// Text spells CHAR, VARCHAR and TEXT. It gives nil where the stored bytes are the spelling.
func Text(charset string) Func {
	if known, ok := charsets[CharsetName(charset)]; ok {
		return known.spell
	}
	return Never
}

type charset struct {
	size  int
	spell Func
}

// wide is a form of Unicode in units of several bytes.
type wide struct {
	unit  int
	read  func([]byte) uint64
	pairs bool
}

func (w wide) spell(dst, stored []byte) ([]byte, bool) {
	for len(stored) >= w.unit {
		r := rune(w.read(stored[:w.unit]))
		stored = stored[w.unit:]
		if w.pairs && utf16.IsSurrogate(r) && len(stored) >= w.unit {
			if r = utf16.DecodeRune(r, rune(w.read(stored[:w.unit]))); r == utf8.RuneError {
				return dst, false
			}
			stored = stored[w.unit:]
		}
		if !utf8.ValidRune(r) {
			return dst, false
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, len(stored) == 0
}

// legacy is a character set from before Unicode: one of x/text's, except where the servers differ from it.
type legacy struct {
	// decoder keeps no state in any of these encodings, so goroutines can share it.
	decoder *encoding.Decoder
	// width is the bytes of the character that text begins with, or 0 if it is none.
	width      func(text []byte) int
	exceptions []exception
	// Bytes below asciiEnd are themselves.
	asciiEnd uint64
}

// exception gives the characters of the codes from first to last. Without any, those codes cannot be spelt.
type exception struct {
	first, last uint64
	characters  []rune
}

func unknown(first, last uint64) exception { return exception{first: first, last: last} }

func are(first uint64, text string) exception {
	characters := []rune(text)
	return exception{first, first + uint64(len(characters)) - 1, characters}
}

func countFrom(first, last uint64, r rune) exception {
	e := exception{first, last, make([]rune, last-first+1)}
	for i := range e.characters {
		e.characters[i] = r + rune(i)
	}
	return e
}

func singleByte(base encoding.Encoding, exceptions ...exception) charset {
	return multiByte(1, base, func([]byte) int { return 1 }, exceptions...)
}

func multiByte(size int, base encoding.Encoding, width func([]byte) int, exceptions ...exception) charset {
	l := &legacy{decoder: base.NewDecoder(), width: width, exceptions: exceptions, asciiEnd: utf8.RuneSelf}
	for _, e := range exceptions {
		l.asciiEnd = min(l.asciiEnd, e.first)
	}
	return charset{size: size, spell: l.spell}
}

func (l *legacy) spell(dst, stored []byte) ([]byte, bool) {
	for len(stored) > 0 {
		if uint64(stored[0]) < l.asciiEnd {
			dst, stored = append(dst, stored[0]), stored[1:]
			continue
		}
		width := l.width(stored)
		if width == 0 || width > len(stored) {
			return dst, false
		}
		var ok bool
		if dst, ok = l.appendCharacter(dst, stored[:width]); !ok {
			return dst, false
		}
		stored = stored[width:]
	}
	return dst, true
}

func (l *legacy) appendCharacter(dst, character []byte) ([]byte, bool) {
	code := bigEndian(character)
	for _, e := range l.exceptions {
		if code >= e.first && code <= e.last {
			if e.characters == nil {
				return dst, false
			}
			return utf8.AppendRune(dst, e.characters[code-e.first]), true
		}
	}
	dst = slices.Grow(dst, utf8.UTFMax)
	room := dst[len(dst):][:utf8.UTFMax]
	size, _, err := l.decoder.Transform(room, character, true)
	r, first := utf8.DecodeRune(room[:size])
	return dst[:len(dst)+size], err == nil && r != utf8.RuneError && first == size
}

func doubleWidth(text []byte) int {
	if text[0] == 0x80 {
		return 0
	}
	return 2
}

func eucWidth(text []byte) int {
	if len(text) < 2 || text[0] < 0xa1 || text[1] < 0xa1 {
		return 0
	}
	return 2
}

func eucJPWidth(text []byte) int {
	const supplement = 0x8f
	if text[0] == supplement {
		return 3
	}
	return 2
}

func shiftJISWidth(text []byte) int {
	if halfWidthKana := text[0] >= 0xa1 && text[0] <= 0xdf; halfWidthKana {
		return 1
	}
	return doubleWidth(text)
}

func gb18030Width(text []byte) int {
	if len(text) > 1 && text[1] >= '0' && text[1] <= '9' {
		return 4
	}
	return doubleWidth(text)
}
