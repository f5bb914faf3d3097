package pattern

import (
	"strings"
	"unicode/utf8"
)

// separators are the characters that people put between the parts of a key.
const separators = ":/|._-#@,;=~$"

// Unambiguous narrows a shape to the members whose free text holds no separator. A colon always is one; so is the punctuation
// that the shape puts just before the text or, at the start of a key, just after it. So for user:#{name}, user:ann is unambiguous
// and user:ann:cart is not.
func Unambiguous(s Shape) Shape { return narrow(s, ":") }

func narrow(s Shape, except string) Shape {
	switch s := s.(type) {
	case Text:
		s.Except += except
		return s
	case Binary:
		s.Except += except
		return s
	case OneOf:
		return OneOf(each(s, func(choice Shape) Shape { return narrow(choice, except) }))
	case Sequence:
		parts := flatten(s)
		narrowed := make(Sequence, len(parts))
		for i, part := range parts {
			narrowed[i] = narrow(part, except+separatorBeside(parts, i))
		}
		return narrowed
	}
	return s
}

func separatorBeside(parts Sequence, i int) string {
	var beside string
	if i > 0 {
		before, _ := parts[i-1].(Literal)
		beside = string(before[max(len(before)-1, 0):])
	} else if len(parts) > 1 {
		after, _ := parts[1].(Literal)
		beside = string(after[:min(len(after), 1)])
	}
	if !strings.Contains(separators, beside) {
		return ""
	}
	return beside
}

func flatten(s Sequence) (parts Sequence) {
	for _, part := range s {
		if inner, ok := part.(Sequence); ok {
			parts = append(parts, flatten(inner)...)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}

// Recased is the shape of the members of s once strings.ToLower or strings.ToUpper has been applied to them.
func Recased(s Shape, recase func(string) string) Shape {
	return converted(s, recase, func(t Text) Shape {
		if t.Bytes {
			return AnyText
		}
		return Text{Max: t.Max, Except: lettersChangedBy(recase)}
	})
}

// Reencoded is the shape of the members of s in an encoding that leaves printable ASCII as it is.
func Reencoded(s Shape, encode func(string) string) Shape {
	return converted(s, encode, func(Text) Shape { return AnyText })
}

// converted applies a conversion that works character by character.
func converted(s Shape, convert func(string) string, text func(Text) Shape) Shape {
	inner := func(part Shape) Shape { return converted(part, convert, text) }
	switch s := s.(type) {
	case Literal:
		if utf8.ValidString(string(s)) {
			return Literal(convert(string(s)))
		}
	case Framing:
		if utf8.ValidString(string(s)) {
			return Framing(convert(string(s)))
		}
	case Run:
		if utf8.ValidString(s.Alphabet) {
			return Run{convert(s.Alphabet), s.Min, s.Max}
		}
	case Sequence:
		return Sequence(each(s, inner))
	case OneOf:
		return OneOf(each(s, inner))
	case Members:
		return Members(each(s, inner))
	case Integer:
		return s
	case Text:
		return text(s)
	}
	return AnyText
}

func lettersChangedBy(recase func(string) string) string {
	const lower, upper = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if recase(lower) == lower {
		return upper
	}
	return lower
}

// Prefix is the fixed text that every member of s starts with.
func Prefix(s Shape) string {
	var prefix string
	for _, part := range flatten(Sequence{s}) {
		text, fixed := fixedText(part)
		if !fixed {
			break
		}
		prefix += text
	}
	return prefix
}

func each[T any](items []T, change func(T) T) []T {
	changed := make([]T, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
