// Package pattern describes the keys that a template can produce, so that a sweep can tell them from other keys.
package pattern

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Shape is a set of byte strings.
type Shape interface {
	// ends returns every offset of key at which a member that begins at one of starts can end. Both are ascending.
	ends(key string, starts []int) []int
}

// Fits says whether the whole of key is a member of the shape.
func Fits(s Shape, key string) bool { return slices.Contains(s.ends(key, []int{0}), len(key)) }

// Literal is text that the author of a rule wrote, and that tells the rule's keys from others.
type Literal string

func (l Literal) ends(key string, starts []int) (ends []int) {
	for _, start := range starts {
		if strings.HasPrefix(key[start:], string(l)) {
			ends = append(ends, start+len(l))
		}
	}
	return ends
}

// Framing is fixed text that every user of an encoding shares, and so says nothing of a key's owner.
type Framing string

func (f Framing) ends(key string, starts []int) []int { return Literal(f).ends(key, starts) }

// Sequence is a member of each shape in turn.
type Sequence []Shape

func (s Sequence) ends(key string, starts []int) []int {
	for _, part := range s {
		if starts = part.ends(key, starts); len(starts) == 0 {
			break
		}
	}
	return starts
}

// Split cuts a key into the members of a Sequence's parts. It fails unless there is exactly one way to.
func Split(s Shape, key string) (members []string, unique bool) {
	parts, _ := s.(Sequence)
	start := 0
	for i, part := range parts {
		ends := slices.DeleteFunc(part.ends(key, []int{start}), func(end int) bool {
			return !slices.Contains(parts[i+1:].ends(key, []int{end}), len(key))
		})
		if len(ends) != 1 {
			return nil, false
		}
		members, start = append(members, key[start:ends[0]]), ends[0]
	}
	return members, len(parts) > 0
}

// OneOf is a member of any of the shapes.
type OneOf []Shape

func (o OneOf) ends(key string, starts []int) (ends []int) {
	for _, choice := range o {
		ends = append(ends, choice.ends(key, starts)...)
	}
	return ascending(ends)
}

// Optional is a member of the shapes in turn, or nothing.
func Optional(parts ...Shape) Shape { return OneOf{Literal(""), Sequence(parts)} }

// Unbounded is the Max of a Run or Text that may have any length.
const Unbounded = int(^uint(0) >> 1)

// Run is from Min to Max bytes of Alphabet.
type Run struct {
	Alphabet string
	Min, Max int
}

// Digits is exactly n decimal digits.
func Digits(n int) Run { return Run{digits, n, n} }

// Hex is from least to most hexadecimal digits, in lower case.
func Hex(least, most int) Run { return Run{digits + "abcdef", least, most} }

// AnyBytes is exactly n bytes that an encoding adds, such as a length. A separator among them means nothing.
func AnyBytes(n int) Run {
	alphabet := make([]byte, 256)
	for i := range alphabet {
		alphabet[i] = byte(i)
	}
	return Run{string(alphabet), n, n}
}

const digits = "0123456789"

func (r Run) ends(key string, starts []int) []int {
	return spans(key, starts, r.Min, r.Max, func(rest string) int {
		if strings.IndexByte(r.Alphabet, rest[0]) < 0 {
			return 0
		}
		return 1
	})
}

// Text is free text of up to Max characters, none of which is in Except. It is what makes a key ambiguous.
type Text struct {
	Max int
	// Bytes says that Max counts bytes.
	Bytes bool
	// Except lists ASCII characters.
	Except string
}

// AnyText is the shape of a value of which nothing is known.
var AnyText = Text{Max: Unbounded}

func (t Text) ends(key string, starts []int) []int {
	return spans(key, starts, 0, t.Max, func(rest string) int {
		if strings.IndexByte(t.Except, rest[0]) >= 0 {
			return 0
		}
		if t.Bytes || t.Max == Unbounded {
			return 1
		}
		_, width := utf8.DecodeRuneInString(rest)
		return width
	})
}

// spans finds the ends of runs of least to most units. unit gives the width of the next one, or 0 to end the run.
func spans(key string, starts []int, least, most int, unit func(rest string) int) (ends []int) {
	for _, at := range starts {
		if most == Unbounded && len(ends) > 0 && at <= ends[len(ends)-1] {
			continue // an earlier run passed through here; skipping it keeps long keys linear
		}
		for count := 0; ; count++ {
			if count >= least {
				ends = append(ends, at)
			}
			if count == most || at == len(key) {
				break
			}
			width := unit(key[at:])
			if width == 0 {
				break
			}
			at += width
		}
	}
	return ascending(ends)
}

// Binary is exactly Length arbitrary bytes, other than readable text with one of Except in it.
type Binary struct {
	Length int
	Except string
}

func (b Binary) ends(key string, starts []int) (ends []int) {
	for _, start := range starts {
		if end := start + b.Length; end <= len(key) && !b.excepts(key[start:end]) {
			ends = append(ends, end)
		}
	}
	return ends
}

func (b Binary) excepts(value string) bool {
	return strings.ContainsAny(value, b.Except) && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}

// Integer is a number from Min to Max, padded with zeros to Width digits and no further.
type Integer struct {
	Min   int64
	Max   uint64
	Width int
}

func (n Integer) ends(key string, starts []int) (ends []int) {
	for _, start := range starts {
		limit, least := n.Max, uint64(0)
		if n.Min < 0 && strings.HasPrefix(key[start:], "-") {
			start, limit, least = start+1, -uint64(n.Min), 1
		}
		width := max(n.Width, 1)
		for end := start + width; end <= len(key); end++ {
			value, err := strconv.ParseUint(key[start:end], 10, 64)
			if err != nil || value > limit || end-start > width && key[start] == '0' {
				break
			}
			if value >= least {
				ends = append(ends, end)
			}
		}
	}
	return ascending(ends)
}

// Members is a value of a SET column with these labels: some of them, in order, joined by commas.
type Members []Shape

func (m Members) ends(key string, starts []int) []int {
	var nonEmpty []int
	for _, label := range m {
		from := append(Literal(",").ends(key, nonEmpty), starts...)
		nonEmpty = ascending(append(nonEmpty, label.ends(key, ascending(from))...))
	}
	return ascending(append(nonEmpty, starts...))
}

func ascending(offsets []int) []int {
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// Distinctive says whether every member has a letter or digit that a rule's author wrote. A shape without one could
// match anybody's keys.
func Distinctive(s Shape) bool {
	switch s := s.(type) {
	case Literal:
		return strings.ContainsFunc(string(s), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	case Sequence:
		return slices.ContainsFunc(s, Distinctive)
	case OneOf:
		return !slices.ContainsFunc(s, func(choice Shape) bool { return !Distinctive(choice) })
	}
	return false
}
