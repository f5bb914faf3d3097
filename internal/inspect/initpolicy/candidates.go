package initpolicy

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/keygroup"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/row"
)

// These bound the lookups, whatever the size of the cache.
const (
	maxProbes      = 240
	probesPerGroup = 12
	leastProbes    = 3
	maxProbeLength = 200
	maxPieceWords  = 8
)

// probe is a key whose pieces are looked up.
type probe struct {
	key   string
	value *cached
	// pieces holds where each text that could be a column's value begins.
	pieces map[string][]int
}

// probes takes keys from each group in turn, so that a rare form is probed as well as a common one.
func (m *matcher) probes(ctx context.Context, groups map[string][]string) (probes []*probe, err error) {
	var chosen []string
	forms := keygroup.Largest(groups)
	forms = forms[:min(len(forms), maxProbes/leastProbes)]
	for turn := range probesPerGroup {
		for _, form := range forms {
			keys := groups[form]
			if turn >= len(keys) || len(chosen) == maxProbes {
				continue
			}
			// The keys are sorted, and neighbours are too much alike.
			key := keys[turn*len(keys)/min(len(keys), probesPerGroup)]
			if len(key) <= maxProbeLength && terminal.Value(key) == key && !strings.Contains(key, "#{") {
				chosen = append(chosen, key)
			}
		}
	}
	err = m.read(ctx, chosen)
	for _, key := range chosen {
		probes = append(probes, &probe{key: key, value: m.values[key], pieces: piecesOf(key)})
	}
	return probes, err
}

var (
	alphanumeric = regexp.MustCompile(`[\pL\pN]+`)
	numberedWord = regexp.MustCompile(`^\pL+([0-9]+)$`)
)

// piecesOf gives every run of words that has no colon in it, and the 42 of user42.
func piecesOf(key string) map[string][]int {
	pieces, words := map[string][]int{}, alphanumeric.FindAllStringIndex(key, -1)
	for i, first := range words {
		for _, last := range words[i:min(len(words), i+maxPieceWords)] {
			if piece := key[first[0]:last[1]]; !strings.Contains(piece, ":") {
				pieces[piece] = append(pieces[piece], first[0])
			}
		}
		if number := numberedWord.FindStringSubmatch(key[first[0]:first[1]]); number != nil {
			pieces[number[1]] = append(pieces[number[1]], first[1]-len(number[1]))
		}
	}
	return pieces
}

// slot is a place in a key that holds a column's value.
type slot struct {
	column            int
	start             int
	text, placeholder string
	// format is that of spellings.
	format string
}

func (s slot) end() int { return s.start + len(s.text) }

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func placeholder(format string, c row.Column) string {
	if plainName.MatchString(c.Name) {
		return "#{" + fmt.Sprintf(format, c.Name) + "}"
	}
	return "#{" + fmt.Sprintf(format, quoteName(c.Name)) + "}"
}

// spellings gives the ways in which applications commonly write a value into a key, by the expression that does the same.
func spellings(c row.Column, value row.Value) map[string]string {
	switch text := value.Text; {
	case value.State != row.Present:
		return nil
	case isUUID(c):
		return map[string]string{"uuid(%s)": fmt.Sprintf("%x-%x-%x-%x-%x", text[:4], text[4:6], text[6:8], text[8:10], text[10:]), "hex(%s)": fmt.Sprintf("%x", text)}
	case isText(c):
		return map[string]string{"%s": string(text), "lower(%s)": strings.ToLower(string(text))}
	default:
		return map[string]string{"%s": string(text)}
	}
}

// place extends each layout (a list of slots) by a slot for the column, once for every free place where the key holds its value.
func (p *probe) place(layouts [][]slot, t *table, values row.Row, column int) (extended [][]slot) {
	for format, text := range spellings(t.Columns[column], values[column]) {
		for _, start := range p.pieces[text] {
			next := slot{column: column, start: start, text: text, format: format, placeholder: placeholder(format, t.Columns[column])}
			for _, layout := range layouts {
				if !slices.ContainsFunc(layout, func(s slot) bool { return s.column == column || s.start <= next.end() && next.start <= s.end() }) {
					extended = append(extended, append(slices.Clone(layout), next))
				}
			}
		}
	}
	return extended
}

// suggest returns every template under which some row gives one of the probes.
func (m *matcher) suggest(ctx context.Context, probes []*probe) (candidates []*candidate, err error) {
	holders := map[string][]*probe{}
	for _, p := range probes {
		for piece := range p.pieces {
			holders[piece] = append(holders[piece], p)
		}
	}
	for _, t := range m.tables {
		suggested := candidateSet{}
		for _, by := range t.indexes {
			rows, err := t.find(ctx, m.server, by, t.arguments(by, slices.Collect(maps.Keys(holders))), t.columnsToRead(by))
			if err != nil {
				return nil, err
			}
			for _, values := range rows {
				for _, text := range spellings(t.Columns[by.columns[0]], values[by.columns[0]]) {
					for _, p := range holders[text] {
						suggested.add(t, by, p, values)
					}
				}
			}
		}
		candidates = append(candidates, m.shortlist(suggested)...)
	}
	return candidates, nil
}

// arguments gives, for each column of the index, the pieces that it could hold.
func (t *table) arguments(by index, pieces []string) [][]string {
	values := make([][]string, len(by.columns))
	for i, column := range by.columns {
		for _, piece := range pieces {
			if value, ok := argument(t.Columns[column], piece); ok {
				values[i] = append(values[i], value)
			}
		}
	}
	return values
}

// columnsToRead adds, where a value leads to one row, the columns that may also be in its key or in its cached value.
func (t *table) columnsToRead(by index) (columns []int) {
	if !by.unique {
		return by.columns
	}
	for column := range t.Columns {
		if t.keyable([]int{column}) {
			columns = append(columns, column)
		}
	}
	return columns
}

// candidateSet holds one table's candidates, by template.
type candidateSet map[string]*candidate

// add votes for each template that has all columns of the index and at most one more, such as a tenant's id.
func (b candidateSet) add(t *table, by index, p *probe, values row.Row) {
	exact := [][]slot{nil}
	for _, column := range by.columns {
		exact = p.place(exact, t, values, column)
	}
	layouts, cachedText := slices.Clone(exact), ""
	for column, c := range t.Columns {
		layouts = append(layouts, p.place(exact, t, values, column)...)
		if text := string(values[column].Text); isText(c) && len(text) >= shortestText && p.value.holds(text, false) && !strings.Contains(p.key, text) {
			cachedText += text
		}
	}
	for _, layout := range layouts {
		slices.SortFunc(layout, func(a, b slot) int { return a.start - b.start })
		c := newCandidate(t, by, p.key, layout)
		if b[c.template] == nil {
			b[c.template] = c
		}
		b[c.template].vote(p.key, layout, cachedText)
	}
}
