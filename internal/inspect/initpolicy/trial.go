package initpolicy

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/template"
)

const (
	keysPerQuery = 500
	// maxRivals bounds the candidates that are tried for one form of keys.
	maxRivals = 48
	// A template must give at least one in leastShare of the keys of its form. The rest may cache "not found"
	// for rows that do not exist.
	leastShare = 4
)

// candidate is a template for one table, with what speaks for it.
type candidate struct {
	table    *table
	by       index
	template string
	// slots are those of the first key that suggested the template, and literals the text around them. voters are all such keys.
	slots    []slot
	literals []string

	voters map[string]bool
	// varied says for each slot whether its text differs between voters.
	varied []bool
	// cachedTexts are the distinct texts of rows that were found in their keys' cached values.
	cachedTexts map[string]bool
	// affinity is how much of the table's and the columns' names the literals repeat.
	affinity int

	// form matches the template's keys, and captures the slots.
	form      *regexp.Regexp
	explained map[string]bool
	// named says that the key has the table's name, or that of a unique text column.
	named    bool
	evidence evidence
	// paged says that the template has a pageMark. fullPages is how many pages the whole table would fill, if that is known.
	paged     bool
	fullPages int
}

func newCandidate(t *table, by index, key string, slots []slot) *candidate {
	c, end := &candidate{table: t, by: by, slots: slots}, 0
	for _, s := range slots {
		c.literals = append(c.literals, key[end:s.start])
		c.template, end = c.template+key[end:s.start]+s.placeholder, s.end()
	}
	c.literals, c.template = append(c.literals, key[end:]), c.template+key[end:]
	return c
}

func (c *candidate) vote(key string, slots []slot, cachedText string) {
	if c.voters == nil {
		c.voters, c.cachedTexts, c.varied = map[string]bool{}, map[string]bool{}, make([]bool, len(slots))
	}
	for i, s := range slots {
		c.varied[i] = c.varied[i] || s.text != c.slots[i].text
	}
	if c.voters[key] = true; cachedText != "" {
		c.cachedTexts[cachedText] = true
	}
}

// shortlist keeps the candidates that are worth a trial, and notes how far the keys' names speak for each. Small numbers are ids in
// every table, so a candidate needs the table's name in the key, or its rows in the cached values.
func (m *matcher) shortlist(suggested candidateSet) (kept []*candidate) {
	for _, source := range slices.Sorted(maps.Keys(suggested)) {
		c := suggested[source]
		// What is the same in every key is a literal, like the version in Django's :1:user:42.
		lone := len(c.voters) == 1 && len(c.slots) == 1 && namesTable(c.literals[0], c.table)
		if !lone && slices.Contains(c.varied, false) {
			continue
		}
		var columns []string
		for _, s := range c.slots {
			columns = append(columns, c.table.Columns[s.column].Name)
		}
		text := strings.Join(c.literals, " ")
		words := wordsOf(text)
		namesColumn := namedLetters(words, columns...) > 0
		uniqueText := c.by.unique && len(columns) == 1 && isText(c.table.Columns[c.slots[0].column])
		c.named = namesTable(text, c.table) && (c.by.unique || namesColumn) || uniqueText && namesColumn
		if !soundsLikeState(words, wordsOf(c.table.stem)) {
			c.affinity, kept = namedLetters(words, append(columns, c.table.stem)...), append(kept, c)
		}
		if c.by.unique && len(columns) == 1 {
			m.hint(c)
		}
	}
	return kept
}

// hint notes a candidate's column for keys that may stay unexplained. A column that they name goes first.
func (m *matcher) hint(c *candidate) {
	for key := range c.voters {
		at := len(m.hints[key])
		if c.named {
			at = 0
		}
		m.hints[key] = slices.Insert(m.hints[key], at, c.String())
	}
}

// String names the table and the columns, for people.
func (c *candidate) String() string {
	var columns []string
	for _, s := range c.slots {
		columns = append(columns, c.table.Columns[s.column].Name)
	}
	return terminal.Value(c.table.Name + "." + strings.Join(columns, "+"))
}

// byPromise puts first the candidate that its probes speak more for.
func byPromise(a, b *candidate) int {
	return cmp.Or(b.affinity-a.affinity, len(b.cachedTexts)-len(a.cachedTexts), len(b.voters)-len(a.voters))
}

// byPlainness puts first the candidate that assumes less.
func byPlainness(a, b *candidate) int {
	return cmp.Or(len(a.slots)-len(b.slots), len(strings.Join(a.literals, ""))-len(strings.Join(b.literals, "")),
		len(a.table.stem)-len(b.table.stem), len(a.template)-len(b.template))
}

// try takes the forms of keys from the most promising down. Candidates with the same text around their slots are rivals for the same keys.
func (m *matcher) try(ctx context.Context, candidates []*candidate, groups map[string][]string) error {
	groupSize := map[string]int{}
	for _, keys := range groups {
		for _, key := range keys {
			groupSize[key] = len(keys)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Or(byPromise(a, b), byPlainness(a, b)) })
	var forms []string
	rivals := map[string][]*candidate{}
	for _, c := range candidates {
		form := strings.Join(c.literals, "\x00")
		if rivals[form] == nil {
			forms = append(forms, form)
		}
		// One table's columns compete under their likeliest spelling only.
		if len(rivals[form]) < maxRivals && !slices.ContainsFunc(rivals[form], func(r *candidate) bool { return r.String() == c.String() }) {
			rivals[form] = append(rivals[form], c)
		}
	}
	for _, form := range forms {
		if m.tried[form] {
			continue
		}
		m.tried[form] = true
		viable, err := m.viable(ctx, rivals[form], groupSize)
		if err != nil {
			return err
		}
		if len(viable) > 0 && len(m.accepted) < rules.MaxRules {
			err = m.decide(ctx, viable)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// viable keeps the rivals that a name or the values speak for, and that explain enough of the keys which are still open.
func (m *matcher) viable(ctx context.Context, rivals []*candidate, groupSize map[string]int) (viable []*candidate, err error) {
	// These may add to a part of the values, as children do to those few nodes that have any.
	var partial []*candidate
	for _, c := range rivals {
		c.form = c.compileForm()
		fitting := slices.DeleteFunc(slices.Clone(m.open), func(key string) bool { return !c.form.MatchString(key) })
		c.paged = len(fitting) > 0 && m.pages[fitting[0]] != nil
		if err := m.weigh(ctx, c, spread(fitting, keysWeighed)); err != nil {
			return nil, err
		}
		if !c.named && len(c.evidence.found) == 0 {
			continue
		}
		if err := m.explain(ctx, c, fitting); err != nil {
			return nil, err
		}
		alike := len(fitting)
		for key := range c.explained {
			alike = max(alike, groupSize[key])
		}
		if len(c.explained) > 0 && len(c.explained)*leastShare >= alike {
			viable = append(viable, c)
		} else if len(c.explained) > 0 && len(c.evidence.found) > 0 {
			partial = append(partial, c)
		}
	}
	if slices.ContainsFunc(viable, func(c *candidate) bool { return len(c.evidence.found) > 0 }) {
		viable = append(viable, partial...)
	}
	return viable, nil
}

func (c *candidate) compileForm() *regexp.Regexp {
	form := "^" + regexp.QuoteMeta(c.literals[0])
	for i, s := range c.slots {
		capture := `([^:]+?)`
		if isInteger(c.table.Columns[s.column]) {
			capture = `(-?[0-9]+)`
		}
		form += capture + regexp.QuoteMeta(c.literals[i+1])
	}
	return regexp.MustCompile(form + "$")
}

// explain finds the rows that the keys point to, and notes the keys that the template gives for them.
func (m *matcher) explain(ctx context.Context, c *candidate, keys []string) error {
	parsed, err := template.Parse(c.template)
	if err != nil || parsed.Check(c.table.Table) != nil {
		return nil // Such a template would be refused, so it explains nothing.
	}
	renderer := parsed.Bind(c.table.Table)
	c.explained = map[string]bool{}
	for chunk := range slices.Chunk(keys, keysPerQuery) {
		rows, err := c.table.find(ctx, m.server, c.by, c.arguments(chunk), c.slotColumns())
		if err != nil {
			return err
		}
		for _, found := range rows {
			if key, err := renderer.Render(nil, found); err == nil && slices.Contains(chunk, string(key)) {
				c.explained[string(key)] = true
			}
		}
	}
	return nil
}

// arguments gives, for each column of the index, the values that the keys have for it.
func (c *candidate) arguments(keys []string) [][]string {
	values := make([][]string, len(c.by.columns))
	for _, key := range keys {
		for i, piece := range c.form.FindStringSubmatch(key)[1:] {
			column := c.slots[i].column
			if value, ok := argument(c.table.Columns[column], piece); ok && slices.Contains(c.by.columns, column) {
				at := slices.Index(c.by.columns, column)
				values[at] = append(values[at], value)
			}
		}
	}
	return values
}

// keyOf is the key that the template gives for a row.
func (c *candidate) keyOf(values row.Row) string {
	key := c.literals[0]
	for i, s := range c.slots {
		key += spellings(c.table.Columns[s.column], values[s.column])[s.format] + c.literals[i+1]
	}
	return key
}

// overlaps says whether some of the template's keys may start with the prefix.
func (c *candidate) overlaps(prefix string) bool {
	return strings.HasPrefix(c.literals[0], prefix) || strings.HasPrefix(prefix, c.literals[0])
}
