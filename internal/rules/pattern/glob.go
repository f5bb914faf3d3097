package pattern

import (
	"slices"
	"strings"
)

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// EscapeGlob returns a Redis glob that matches only text.
func EscapeGlob(text string) string { return globEscaper.Replace(text) }

// GlobOf returns one Redis glob for all keys that start with any of the prefixes. Globs have no alternatives, so where the prefixes
// differ it has a class of bytes, and takes in some other keys too.
func GlobOf(prefixes []string) string {
	var glob strings.Builder
	for i := 0; len(prefixes) > 0; i++ {
		var choices []byte
		for _, prefix := range prefixes {
			if i == len(prefix) {
				return glob.String() + "*"
			}
			choices = append(choices, prefix[i])
		}
		slices.Sort(choices)
		if choices = slices.Compact(choices); len(choices) == 1 {
			glob.WriteString(EscapeGlob(string(choices)))
			continue
		}
		glob.WriteByte('[')
		for _, c := range choices {
			if strings.IndexByte(`\]^-`, c) >= 0 {
				glob.WriteByte('\\')
			}
			glob.WriteByte(c)
		}
		glob.WriteByte(']')
	}
	return "*"
}

// MatchGlob says whether key fits glob as it would for Redis's KEYS: byte by byte, with *, ?, [a-z], [^a] and \.
func MatchGlob[Key string | []byte](glob string, key Key) bool {
	g, k := 0, 0
	afterStar, starEnd := -1, 0
	for k < len(key) {
		if g < len(glob) && glob[g] == '*' {
			g++
			afterStar, starEnd = g, k
		} else if width, ok := matchByte(glob[g:], key[k]); ok {
			g, k = g+width, k+1
		} else if afterStar >= 0 {
			starEnd++
			g, k = afterStar, starEnd
		} else {
			return false
		}
	}
	return strings.TrimLeft(glob[g:], "*") == ""
}

// OfGlob is the shape of the keys that fit a glob.
func OfGlob(glob string) Shape {
	var parts Sequence
	for glob != "" {
		var alphabet []byte
		var width int
		for c := range 256 {
			var ok bool
			if width, ok = matchByte(glob, byte(c)); ok {
				alphabet = append(alphabet, byte(c))
			}
		}
		switch {
		case glob[0] == '*':
			parts = append(parts, AnyText)
		case len(alphabet) == 0:
			return OneOf{}
		case len(alphabet) == 1:
			parts = append(parts, Literal(alphabet))
		default:
			parts = append(parts, Run{string(alphabet), 1, 1})
		}
		glob = glob[width:]
	}
	return parts
}

// matchByte tests c against the first element of glob, and returns that element's width.
func matchByte(glob string, c byte) (width int, ok bool) {
	switch {
	case glob == "":
		return 0, false
	case glob[0] == '?':
		return 1, true
	case glob[0] == '[':
		return matchClass(glob, c)
	case glob[0] == '\\' && len(glob) > 1:
		return 2, glob[1] == c
	}
	return 1, glob[0] == c
}

// matchClass follows Redis in taking a range either way round, and in ending an unclosed class with the glob.
func matchClass(glob string, c byte) (width int, ok bool) {
	rest, negated := strings.CutPrefix(glob[1:], "^")
	for rest != "" && rest[0] != ']' {
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			ok, rest = ok || rest[1] == c, rest[2:]
		case len(rest) > 2 && rest[1] == '-':
			ok, rest = ok || min(rest[0], rest[2]) <= c && c <= max(rest[0], rest[2]), rest[3:]
		default:
			ok, rest = ok || rest[0] == c, rest[1:]
		}
	}
	return len(glob) - len(strings.TrimPrefix(rest, "]")), ok != negated
}
