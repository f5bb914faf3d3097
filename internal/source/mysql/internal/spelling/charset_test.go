package spelling_test

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestEveryCharacterOfEveryCharset(t *testing.T) {
	for _, flavor := range testbed.Flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			db := testbed.SharedMySQL(t, flavor).Root
			for charset, size := range charsetsOf(t, db) {
				t.Run(charset, func(t *testing.T) {
					require.Equal(t, size, spelling.CharacterSize(charset))
					if spell := spelling.Text(charset); spell != nil {
						spelt := requireServersSpelling(t, db, charset, spell)
						require.Empty(t, string(lacking(t, db, charset, spelt)))
					}
				})
			}
		})
	}
}

func charsetsOf(t *testing.T, db *sql.DB) map[string]int {
	rows, err := db.Query("SELECT character_set_name, maxlen FROM information_schema.character_sets")
	require.NoError(t, err)
	defer rows.Close()
	sizes := map[string]int{}
	for rows.Next() {
		var name string
		var size int
		require.NoError(t, rows.Scan(&name, &size))
		sizes[name] = size
	}
	require.NoError(t, rows.Err())
	require.GreaterOrEqual(t, len(sizes), 40)
	return sizes
}

// requireServersSpelling has the server convert every code that we spell as one character, and gives those characters.
func requireServersSpelling(t *testing.T, db *sql.DB, charset string, spell spelling.Func) (spelt []bool) {
	spelt = make([]bool, unicode.MaxRune+1)
	var stored, ours []byte
	for code := range codes(charset) {
		if text, ok := spell(ours, code); ok && utf8.RuneCount(text[len(ours):]) == 1 {
			r, _ := utf8.DecodeRune(text[len(ours):])
			stored, ours, spelt[r] = append(stored, code...), text, true
		}
	}
	theirs := convert(t, db, stored, charset, "utf8mb4")
	if theirs != string(ours) {
		want := []rune(theirs)
		for i, r := range []rune(string(ours)) {
			require.Less(t, i, len(want), "we spell a code that the server refuses")
			require.Equal(t, fmt.Sprintf("%U", want[i]), fmt.Sprintf("%U", r))
		}
	}
	together, ok := spell(nil, stored)
	require.True(t, ok && string(together) == theirs, "the characters are spelt otherwise in one text")
	return spelt
}

// lacking gives the characters that the server can store and that we never spelt, private use aside.
func lacking(t *testing.T, db *sql.DB, charset string, spelt []bool) []rune {
	last := rune(0xffff)
	if spelling.CharacterSize(charset) == 4 {
		last = unicode.MaxRune
	}
	var others []rune
	for r := range last + 1 {
		if !spelt[r] && utf8.ValidRune(r) && r != utf8.RuneError && !unicode.Is(unicode.Co, r) {
			others = append(others, r)
		}
	}
	kept := convert(t, db, []byte(string(others)), "utf8mb4", charset, "utf8mb4")
	return slices.DeleteFunc([]rune(kept), func(r rune) bool { return spelt[r] || r == utf8.RuneError })
}

func convert(t *testing.T, db *sql.DB, text []byte, charsets ...string) string {
	expression := "UNHEX(?)"
	for _, charset := range charsets {
		expression = "CONVERT(" + expression + " USING " + charset + ")"
	}
	var converted sql.NullString
	require.NoError(t, db.QueryRow("SELECT "+expression, hex.EncodeToString(text)).Scan(&converted))
	return converted.String
}

// codes yields every byte sequence that has the shape of a character. It reuses its slice.
func codes(charset string) iter.Seq[[]byte] {
	type span struct{ first, last byte }
	var (
		anything, digit, lead = span{0, 0xff}, span{'0', '9'}, span{0x81, 0xfe}
		high, low             = span{0xd8, 0xdb}, span{0xdc, 0xdf}
	)
	shapes := [][]span{{anything}}
	if spelling.CharacterSize(charset) > 1 {
		shapes = append(shapes, []span{anything, anything})
	}
	shapes = append(shapes, map[string][]span{
		"ujis":    {{0x8f, 0x8f}, anything, anything},
		"eucjpms": {{0x8f, 0x8f}, anything, anything},
		"gb18030": {lead, digit, lead, digit},
		"utf16":   {high, anything, low, anything},
		"utf16le": {anything, high, anything, low},
		"utf32":   {{0, 0}, {0, 0x11}, anything, anything},
	}[charset])
	return func(yield func([]byte) bool) {
		var extend func(code []byte, shape []span) bool
		extend = func(code []byte, shape []span) bool {
			if len(shape) == 0 {
				return yield(code)
			}
			for b := int(shape[0].first); b <= int(shape[0].last); b++ {
				if !extend(append(code, byte(b)), shape[1:]) {
					return false
				}
			}
			return true
		}
		for _, shape := range shapes {
			if !extend(make([]byte, 0, 4), shape) {
				return
			}
		}
	}
}
