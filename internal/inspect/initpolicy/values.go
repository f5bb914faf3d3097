package initpolicy

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/inspect/redisview"
)

const (
	// valuePrefix is how much of a string is read.
	valuePrefix = 16 << 10
	pagesRead   = 8
)

// cached is what a key holds, as a text in which to look for the values of rows.
type cached struct {
	text string
	// strings are those of a JSON document, a hash or a list, or else the stretches between quotes and separators.
	strings []string
	numbers map[string]bool
	// members holds the values of a JSON document or a hash, by their names.
	members map[string][]string
}

var (
	numberIn = regexp.MustCompile(`-?\b\d+(?:\.\d+)?\b`)
	stretch  = regexp.MustCompile(`[^\pC\x{FFFD}"<>|;,\[\]{}]{3,200}`)
)

// read fills m.values for the keys. That of a list holds some of its pages. A value that cannot be read is only no evidence.
func (m *matcher) read(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if m.values[key] != nil {
			continue
		}
		entries, err := m.view.Read(ctx, spread(m.keysOf(key), pagesRead), valuePrefix)
		if err != nil {
			return err
		}
		m.values[key] = cachedOf(entries)
	}
	return nil
}

// spread takes some keys from all over a sorted list, whose neighbours are too much alike.
func spread(keys []string, most int) (some []string) {
	most = min(most, len(keys))
	for i := range most {
		some = append(some, keys[i*len(keys)/most])
	}
	return some
}

func cachedOf(entries []redisview.Entry) *cached {
	c := &cached{numbers: map[string]bool{}, members: map[string][]string{}}
	var parts []string
	for _, entry := range entries {
		for _, field := range entry.Fields {
			parts = append(parts, field.Name, field.Text)
			c.members[field.Name] = []string{field.Text}
		}
		parts = append(parts, entry.Text)
	}
	for _, part := range parts {
		var document any
		switch {
		case json.Unmarshal([]byte(part), &document) == nil:
			c.take("", document)
		case len(part) < shortestText:
			c.strings = append(c.strings, part)
		default:
			for _, found := range stretch.FindAllString(part, maxRows) {
				c.strings = append(c.strings, strings.TrimSpace(found))
			}
		}
	}
	// The strings are added since JSON may have escaped them.
	c.text = strings.Join(slices.Concat(parts, c.strings), "\n")
	for _, number := range numberIn.FindAllString(c.text, -1) {
		c.numbers[plainNumber(number)] = true
	}
	return c
}

func (c *cached) take(name string, node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			c.take(name, item)
		}
	case map[string]any:
		for name, member := range node {
			c.take(name, member)
		}
	case string:
		c.strings, c.members[name] = append(c.strings, node), append(c.members[name], node)
	case float64:
		c.members[name] = append(c.members[name], strconv.FormatFloat(node, 'f', -1, 64))
	case bool:
		c.members[name] = append(c.members[name], strconv.FormatBool(node))
	}
}

func plainNumber(number string) string {
	if strings.Contains(number, ".") {
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number
}

// holds does not take "Part 12" for "Part 1". It asks for no other bound, since a serialiser may put any byte beside a text.
func (c *cached) holds(text string, isNumber bool) bool {
	if isNumber {
		return c.numbers[text]
	}
	if len(text) < shortestText {
		return slices.Contains(c.strings, text)
	}
	digitAt := func(s string, i int) bool { return 0 <= i && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	for from := 0; ; from++ {
		at := strings.Index(c.text[from:], text)
		if at < 0 {
			return false
		}
		from += at
		if (!digitAt(text, 0) || !digitAt(c.text, from-1)) && (!digitAt(text, len(text)-1) || !digitAt(c.text, from+len(text))) {
			return true
		}
	}
}

// legible is false for what is compressed or encrypted.
func (c *cached) legible() bool {
	printable := 0
	for _, r := range c.text {
		if r != utf8.RuneError && (unicode.IsPrint(r) || unicode.IsSpace(r)) {
			printable++
		}
	}
	return 4*printable >= 3*utf8.RuneCountInString(c.text) && !encoded.MatchString(c.text)
}

// encoded finds a value that starts with a long run of base64 or hexadecimal.
var encoded = regexp.MustCompile(`^"?[A-Za-z0-9+/_-]{40}`)

// telling says that the keys' values can be read and differ in more than the keys do, so that they would show a row if they held one.
func (m *matcher) telling(keys []string) bool {
	seen := map[string]bool{}
	for _, key := range keys {
		if value := m.values[key]; value.legible() {
			pieces := alphanumeric.FindAllString(key, -1)
			seen[alphanumeric.ReplaceAllStringFunc(value.text, func(piece string) string {
				if slices.Contains(pieces, piece) {
					return ""
				}
				return piece
			})] = true
		}
	}
	// A mark for "not found" may be the second.
	return len(seen) > 2 || len(seen) == 2 && len(keys) <= 4
}
