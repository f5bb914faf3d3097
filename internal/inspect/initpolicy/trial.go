package initpolicy

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/template"
)

const (
	keysPerQuery = 500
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
	rivals    []string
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

// shortlist keeps the candidates that are more than chance. Small numbers are ids in every table, so a candidate needs the
// table's name in the key, or the row's text in the cached value. For unique text, the column's name will do.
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
		named := namesTable(text, c.table) && (c.by.unique || namesColumn) || uniqueText && namesColumn
		foundInValues := len(c.cachedTexts) > max(1, len(c.voters)/2)
		if (named || foundInValues) && !soundsLikeState(words, wordsOf(c.table.stem)) {
			c.affinity, kept = namedLetters(words, append(columns, c.table.stem)...), append(kept, c)
		}
		if c.by.unique && len(columns) == 1 {
			m.hint(c, named)
		}
	}
	return kept
}

// hint notes a candidate's column for keys that may stay unexplained. A column that they name goes first.
func (m *matcher) hint(c *candidate, named bool) {
	column := terminal.Value(c.table.Name + "." + c.table.Columns[c.slots[0].column].Name)
	for key := range c.voters {
		at := len(m.hints[key])
		if named {
			at = 0
		}
		m.hints[key] = slices.Insert(m.hints[key], at, column)
	}
}

// byEvidence puts first the candidate with more evidence.
func byEvidence(a, b *candidate) int {
	return cmp.Or(b.affinity-a.affinity, len(b.cachedTexts)-len(a.cachedTexts), len(b.voters)-len(a.voters))
}

// byPlainness puts first the candidate that assumes less.
func byPlainness(a, b *candidate) int {
	return cmp.Or(len(a.slots)-len(b.slots), len(strings.Join(a.literals, ""))-len(strings.Join(b.literals, "")),
		len(a.table.stem)-len(b.table.stem), len(a.template)-len(b.template))
}

// try accepts, from the best candidate down, each that explains enough of the keys which are still open.
func (m *matcher) try(ctx context.Context, candidates []*candidate, groups map[string][]string) error {
	groupSize := map[string]int{}
	for _, keys := range groups {
		for _, key := range keys {
			groupSize[key] = len(keys)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Or(byEvidence(a, b), byPlainness(a, b)) })
	for _, c := range candidates {
		c.form = c.compileForm()
		if i := slices.IndexFunc(m.accepted, func(a *candidate) bool { return a.form.String() == c.form.String() }); i >= 0 {
			if winner := m.accepted[i]; byEvidence(winner, c) == 0 && winner.table != c.table {
				winner.rivals = slices.Compact(append(winner.rivals, terminal.Value(c.table.Name)))
			}
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(m.open), func(key string) bool { return !c.form.MatchString(key) })
		if err := m.explain(ctx, c, fitting); err != nil {
			return err
		}
		alike := len(fitting)
		for key := range c.explained {
			alike = max(alike, groupSize[key])
		}
		if len(c.explained) > 0 && len(c.explained)*leastShare >= alike && len(m.accepted) < rules.MaxRules {
			m.accepted = append(m.accepted, c)
			m.open = slices.DeleteFunc(m.open, func(key string) bool { return c.explained[key] })
		}
	}
	return nil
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
	var wanted []int
	for _, s := range c.slots {
		wanted = append(wanted, s.column)
	}
	renderer := parsed.Bind(c.table.Table)
	c.explained = map[string]bool{}
	for chunk := range slices.Chunk(keys, keysPerQuery) {
		values := make([][]string, len(c.by.columns))
		for _, key := range chunk {
			pieces := c.form.FindStringSubmatch(key)[1:]
			for i, column := range c.by.columns {
				if value, ok := argument(c.table.Columns[column], pieces[slices.Index(wanted, column)]); ok {
					values[i] = append(values[i], value)
				}
			}
		}
		rows, err := c.table.find(ctx, m.server, c.by, values, wanted)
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

// overlaps says whether some of the template's keys may start with the prefix.
func (c *candidate) overlaps(prefix string) bool {
	return strings.HasPrefix(c.literals[0], prefix) || strings.HasPrefix(prefix, c.literals[0])
}
