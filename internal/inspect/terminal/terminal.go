// Package terminal makes text from servers and files safe to show.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Value quotes a key or a name that could steer a terminal, or that would not be seen as it is.
func Value(text string) string {
	if strings.ContainsFunc(text, hidden) || strings.HasPrefix(text, `"`) || text != strings.TrimSpace(text) {
		return strconv.Quote(text)
	}
	return text
}

// Prose escapes what could steer a terminal, and keeps line ends and tabs.
func Prose(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if hidden(r) && r != '\n' && r != '\t' {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Line is Prose for one cell of a table. It keeps at most the given number of characters.
func Line(text string, most int) string {
	line := []rune(Prose(strings.Join(strings.Fields(text), " ")))
	if len(line) > most {
		return string(line[:most]) + "..."
	}
	return string(line)
}

// JSON escapes what could steer a terminal in encoded JSON, which keeps its value.
func JSON(encoded string) string {
	var safe strings.Builder
	for _, r := range encoded {
		if !hidden(r) || r == '\n' {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}

func hidden(r rune) bool { return r == utf8.RuneError || !strconv.IsPrint(r) }
