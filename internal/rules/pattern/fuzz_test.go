package pattern_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/rules/pattern"
)

func overlap(a, b pattern.Outline) bool {
	return (&pattern.Comparer{Steps: 1 << 30}).AnyOverlap([]pattern.Outline{a}, []pattern.Outline{b})
}

// The matcher and the outline share only the test of one byte, so each checks the other.
func FuzzGlob(f *testing.F) {
	f.Add("user:*:[a-c]?", "*r:1*", "user:1:bx")
	f.Add(`[^\]x]*\`, "[", `a\`)
	f.Add("**a*a*b", "?", "aaab")
	f.Fuzz(func(t *testing.T, glob, other, key string) {
		if len(glob) > 200 || len(key) > 200 {
			return
		}
		fits := pattern.MatchGlob(glob, key)
		require.Equal(t, fits, overlap(pattern.OutlineOfGlob(glob), pattern.OutlineOf(pattern.Literal(key))))
		require.Equal(t, fits, pattern.Fits(pattern.OfGlob(glob), key))
		require.Equal(t, glob == key, pattern.MatchGlob(pattern.EscapeGlob(glob), key))
		if fits && pattern.MatchGlob(other, key) {
			require.True(t, overlap(pattern.OutlineOfGlob(glob), pattern.OutlineOfGlob(other)))
		}
	})
}

// parts pairs shapes with regular expressions for the same ASCII texts.
var parts = []struct {
	shape pattern.Shape
	expr  string
}{
	{pattern.Literal("a"), "a"},
	{pattern.Literal(":"), ":"},
	{pattern.Framing("1"), "1"},
	{pattern.AnyText, ".*"},
	{pattern.Text{Max: 2, Except: ":"}, "[^:]{0,2}"},
	{pattern.Digits(2), `\d\d`},
	{pattern.Hex(1, pattern.Unbounded), "[0-9a-f]+"},
	{pattern.Number, `-?\d+(\.\d+)?`},
	{pattern.Integer{Min: -9, Max: 19}, `(-[1-9]|1?\d)`},
	{pattern.Integer{Max: 120, Width: 2}, `(\d\d|1[01]\d|120)`},
	{pattern.Optional(pattern.Literal("a"), pattern.Digits(1)), `(a\d)?`},
	{pattern.Members{pattern.Literal("a"), pattern.Literal("b")}, "(a|b|a,b)?"},
	{pattern.Binary{Length: 2}, ".."},
}

func FuzzShape(f *testing.F) {
	f.Add([]byte{0, 1, 8, 3}, "a:-5x:y")
	f.Add([]byte{9, 7, 6, 11}, "120-1.5fa,b")
	f.Add([]byte{4, 10, 5, 12, 2}, "xa112::1")
	f.Fuzz(func(t *testing.T, choices []byte, key string) {
		if len(choices) > 8 || len(key) > 100 || strings.ContainsFunc(key, func(r rune) bool { return r > '~' }) {
			return
		}
		var shape pattern.Sequence
		expr := "(?s)^"
		for _, choice := range choices {
			part := parts[int(choice)%len(parts)]
			shape, expr = append(shape, part.shape), expr+part.expr
		}
		fits := pattern.Fits(shape, key)
		require.Equal(t, regexp.MustCompile(expr+"$").MatchString(key), fits, expr)
		require.True(t, fits || !pattern.Fits(pattern.Unambiguous(shape), key))
		require.True(t, !fits || overlap(pattern.OutlineOf(shape), pattern.OutlineOf(pattern.Literal(key))))
	})
}
