package initpolicy

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

const (
	// keysWeighed is the sample on which a candidate is weighed, and maxWeighed bounds the candidates.
	keysWeighed = 30
	maxWeighed  = 3000
	// A column's text counts within a longer one from shortestText bytes on, and by its first longestText.
	shortestText, longestText = 3, 100
	// chance is how unlikely a column's presence in the values must be, and chanceIfNamed the same for a table that the key names.
	chance, chanceIfNamed = 1e-4, 1e-2
)

// evidence is what the cached values show of a candidate's rows.
type evidence struct {
	// keys are the sample.
	keys []string
	// found holds what the values have of columns that are there by more than chance.
	found map[finding]bool
	joins []*join
	// samples are the keys that have rows.
	samples []sample
}

// finding is one text of a row, in the value of a key.
type finding struct{ key, text string }

// sample is a key with the rows that a candidate says it comes from.
type sample struct {
	key   string
	value *cached
	rows  []row.Row
}

// weigh reads the rows of some keys, and looks for them in the keys' values.
func (m *matcher) weigh(ctx context.Context, c *candidate, keys []string) error {
	c.evidence = evidence{keys: keys, found: map[finding]bool{}}
	if err := m.read(ctx, keys); err != nil || len(keys) == 0 {
		return err
	}
	// Values that are all alike cannot speak for a table that the key does not name.
	if !c.named && (m.weighed >= maxWeighed || !slices.ContainsFunc(keys, func(key string) bool { return m.values[key].text != m.values[keys[0]].text })) {
		return nil
	}
	m.weighed++
	var tuples [][]string
	for _, key := range keys {
		if tuple := slices.Concat(c.arguments([]string{key})...); len(tuple) == len(c.by.columns) {
			tuples = append(tuples, tuple)
		}
	}
	rows, err := c.table.readWhole(ctx, m.server, c.by.columns, tuples)
	if err != nil {
		return err
	}
	byKey := map[string][]row.Row{}
	for _, values := range rows {
		byKey[c.keyOf(values)] = append(byKey[c.keyOf(values)], values)
	}
	var samples []sample
	for _, key := range keys {
		if len(byKey[key]) > 0 {
			samples = append(samples, sample{key, m.values[key], byKey[key]})
		}
	}
	return m.weighRows(ctx, c, samples)
}

func (m *matcher) weighRows(ctx context.Context, c *candidate, samples []sample) (err error) {
	c.evidence.samples = samples
	for column := range c.table.Columns {
		if !c.hasSlot(column) {
			c.note(columnOf(c.table, column, samples))
		}
	}
	if !c.by.unique {
		c.note(countsOf(samples))
	}
	c.evidence.joins, err = m.joinsOf(ctx, c, c.table, samples, nil)
	return err
}

func (c *candidate) hasSlot(column int) bool {
	return slices.ContainsFunc(c.slots, func(s slot) bool { return s.column == column })
}

// note takes a column for evidence if it is in the values by more than chance, and says whether it is.
func (c *candidate) note(column columnSample) bool {
	limit := chance
	if c.named {
		limit = chanceIfNamed
	}
	if !column.significant(limit, true) && !column.significant(limit, false) {
		return false
	}
	for _, found := range column.findings() {
		c.evidence.found[found] = true
	}
	return true
}

// columnSample has, for each key, the distinct texts of one column in its rows. What the key itself holds is left out.
type columnSample struct {
	isNumber bool
	samples  []sample
	texts    [][]string
}

func columnOf(t *table, column int, samples []sample) columnSample {
	definition := t.Columns[column]
	c := columnSample{isNumber: definition.IsNumber()}
	for _, s := range samples {
		var texts []string
		for _, values := range s.rows {
			text := string(values[column].Text)
			if c.isNumber {
				text = plainNumber(text)
			} else if isUUID(definition) {
				text = spellings(definition, values[column])["uuid(%s)"]
			}
			if text != "" {
				texts = append(texts, strings.ToValidUTF8(text[:min(len(text), longestText)], ""))
			}
		}
		c.add(s, texts)
	}
	return c
}

// countsOf is for values that hold the number of their rows.
func countsOf(samples []sample) columnSample {
	c := columnSample{isNumber: true}
	for _, s := range samples {
		c.add(s, []string{strconv.Itoa(len(s.rows))})
	}
	return c
}

func (c *columnSample) add(s sample, texts []string) {
	pieces := piecesOf(s.key)
	texts = slices.DeleteFunc(texts, func(text string) bool { return pieces[text] != nil || pieces[strings.ToLower(text)] != nil })
	if slices.Sort(texts); len(texts) > 0 {
		const most = 50
		c.samples, c.texts = append(c.samples, s), append(c.texts, spread(slices.Compact(texts), most))
	}
}

// hit says whether one key's value holds all, or any, of the texts of another key or the same.
func (c columnSample) hit(value, texts int, all bool) bool {
	return slices.ContainsFunc(c.texts[texts], func(text string) bool { return c.samples[value].value.holds(text, c.isNumber) != all }) != all
}

// significant compares how often a value holds its own key's texts with how often it holds another's. A common label or a small number
// is in many values, and shows nothing. Up to two in five values may be stale.
func (c columnSample) significant(limit float64, all bool) bool {
	n, own, foreign := len(c.samples), 0, 0
	for i := range n {
		if c.hit(i, i, all) {
			own++
		}
	}
	if n < 2 || 5*own < 3*n {
		return false
	}
	for i := range n {
		for j := range n {
			if i != j && c.hit(i, j, all) {
				foreign++
			}
		}
	}
	// A text is far less likely than a number to turn up where it never has.
	unseen := 0.02
	if c.isNumber {
		unseen = 0.5
	}
	rate := (float64(foreign) + unseen) / float64(n*(n-1)+1)
	return float64(own)/float64(n)-rate >= 0.4 && binomialTail(n, own, rate) < limit
}

// binomialTail is the chance of at least k hits in n tries.
func binomialTail(n, k int, rate float64) (tail float64) {
	ways := 1.0
	for hits := range n + 1 {
		if hits >= k {
			tail += ways * math.Pow(rate, float64(hits)) * math.Pow(1-rate, float64(n-hits))
		}
		ways *= float64(n-hits) / float64(hits+1)
	}
	return tail
}

func (c columnSample) findings() (found []finding) {
	for i, s := range c.samples {
		for _, text := range c.texts[i] {
			if s.value.holds(text, c.isNumber) {
				found = append(found, finding{s.key, text})
			}
		}
	}
	return found
}
