package pattern

import (
	"fmt"
	"strconv"
	"strings"
)

// longText is the length past which Regexp does not count a Text's characters, since Java's matcher would use its stack for each.
const longText = 64

// Regexp spells a shape for the matchers of Java and Python, which must fit it to a whole key, with each byte as one character and
// with the dot matching all. It fits every member. It also fits integers of the right length that are out of range, texts that are
// too long for a limit over 64, and the labels of a SET in any order.
func Regexp(s Shape) string {
	switch s := s.(type) {
	case Sequence:
		return sequenceRegexp(flatten(s))
	case OneOf:
		return choices(s)
	case Members:
		return fmt.Sprintf("(?:%[1]s(?:,%[1]s){0,%d})?", choices(s), len(s))
	case Run:
		if len(s.Alphabet) == 256 {
			return "." + repeats(s.Min, s.Max)
		}
		return "[" + quote(s.Alphabet) + "]" + repeats(s.Min, s.Max)
	case Text:
		return textRegexp(s)
	case Binary:
		if s.Except == "" || s.Length == 0 {
			return "." + repeats(s.Length, s.Length)
		}
		return fmt.Sprintf("(?!(?=[ -~]{%[1]d}).{0,%[2]d}[%[3]s]).{%[1]d}", s.Length, s.Length-1, quote(s.Except))
	case Integer:
		return integerRegexp(s)
	}
	text, _ := fixedText(s)
	return quote(text)
}

// sequenceRegexp commits to the first place at which fixed text between two free texts fits. No later place could do better, and
// trying them all would take a power of the key's length.
func sequenceRegexp(parts Sequence) string {
	var spelt strings.Builder
	for i := 0; i < len(parts); i++ {
		next := i + 1
		for isFree(parts[i]) && next < len(parts) && isFixed(parts[next]) {
			next++
		}
		if next < len(parts) && isFree(parts[i]) && isFree(parts[next]) {
			spelt.WriteString("(?>.*?" + quote(Prefix(parts[i+1:next])) + ")")
			i = next - 1
		} else {
			spelt.WriteString(Regexp(parts[i]))
		}
	}
	return spelt.String()
}

func isFixed(s Shape) bool {
	_, fixed := fixedText(s)
	return fixed
}

func isFree(s Shape) bool {
	text, isText := s.(Text)
	return isText && text.Except == "" && text.Max > longText
}

func choices(shapes []Shape) string {
	if len(shapes) == 0 {
		return "(?!)"
	}
	spelt := make([]string, len(shapes))
	for i, shape := range shapes {
		spelt[i] = Regexp(shape)
	}
	return "(?:" + strings.Join(spelt, "|") + ")"
}

func textRegexp(t Text) string {
	unit := "."
	if t.Except != "" {
		unit = "[^" + quote(t.Except) + "]"
	}
	switch {
	case t.Max > longText:
		return unit + "*"
	case t.Bytes:
		return unit + repeats(0, t.Max)
	}
	// A character of UTF-8 is a first byte, and up to three that continue it.
	return `(?:[^` + quote(t.Except) + `\x80-\xbf][\x80-\xbf]{0,3})` + repeats(0, t.Max)
}

func integerRegexp(n Integer) string {
	width, most := max(n.Width, 1), len(strconv.FormatUint(max(n.Max, -uint64(min(n.Min, 0))), 10))
	spelt := "[0-9]" + repeats(width, width)
	if most > width {
		spelt = "(?:[1-9][0-9]" + repeats(width, most-1) + "|" + spelt + ")"
	}
	if n.Min < 0 {
		return "-?" + spelt
	}
	return spelt
}

func repeats(least, most int) string {
	switch {
	case most == Unbounded:
		return fmt.Sprintf("{%d,}", least)
	case least != most:
		return fmt.Sprintf("{%d,%d}", least, most)
	case least != 1:
		return fmt.Sprintf("{%d}", least)
	}
	return ""
}

// quote spells bytes so that they stand for themselves, inside a class too.
func quote(text string) string {
	var quoted strings.Builder
	for _, c := range []byte(text) {
		if c == ':' || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' {
			quoted.WriteByte(c)
		} else {
			fmt.Fprintf(&quoted, `\x%02x`, c)
		}
	}
	return quoted.String()
}
