package initpolicy

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/inspect/keygroup"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

const (
	// pageMark stands for the number of a page in a folded key.
	pageMark = "§"
	// maxLists bounds the lists whose table is searched for.
	maxLists = 20
	// A table of up to smallTable rows may be searched without an index. Of any other, the first rowsRead are read.
	smallTable, rowsRead = 200_000, 1000
)

var pageNumber = regexp.MustCompile(`(?:(?i:(?:^|[^\pL])(?:p|pg|page))|\p{Ll}Page)(?i:_?(?:no|num|number|index))?[:=_/.-]?(0|[1-9]\d{0,3})(?:$|[^\pL\pN])`)

// Pages is an entry of each.
type Pages struct {
	Name string `json:"name"`
	From int    `json:"from"`
	To   int    `json:"to"`
	// Seen is the last page that was cached.
	Seen int `json:"seen"`
}

// foldPages puts one key in place of all pages of a list, so that a page's number is never taken for an id. The exception is
// a key such as page:7, where there is a table of pages. A lone p stands for a page only beside a table's name.
func (m *matcher) foldPages() {
	m.pages = map[string][]string{}
	hasPageTable := slices.ContainsFunc(m.tables, func(t *table) bool { return namesTable("page", t) })
	for i, key := range m.open {
		at := pageNumber.FindStringSubmatchIndex(key)
		if at == nil || strings.Contains(key, pageMark) {
			continue
		}
		if (hasPageTable || !says(wordsOf(key), "page")) && !slices.ContainsFunc(m.tables, func(t *table) bool { return namesTable(key, t) && !namesTable("page", t) }) {
			continue
		}
		m.open[i] = key[:at[2]] + pageMark + key[at[3]:]
		m.pages[m.open[i]] = append(m.pages[m.open[i]], key)
	}
	slices.Sort(m.open)
	m.open = slices.Compact(m.open)
}

func (m *matcher) keysOf(key string) []string {
	if pages := m.pages[key]; pages != nil {
		return pages
	}
	return []string{key}
}

func (m *matcher) unfold(keys []string) (all []string) {
	for _, key := range keys {
		all = append(all, m.keysOf(key)...)
	}
	return all
}

func (c *candidate) pageName() string {
	if c.hasSlot(c.table.Find("page")) {
		return "page_number"
	}
	return "page"
}

// withPage is the template for the policy.
func (c *candidate) withPage() string {
	if !c.paged {
		return c.template
	}
	return strings.Replace(c.template, pageMark, "#{"+c.pageName()+"}", 1)
}

// pagesOf is nil unless the candidate is for the pages of a list.
func (c *candidate) pagesOf(keys []string) *Pages {
	var numbers []int
	for _, key := range keys {
		if found := pageNumber.FindStringSubmatch(key); found != nil && c.paged {
			number, _ := strconv.Atoi(found[1])
			numbers = append(numbers, number)
		}
	}
	return c.rangeOf(numbers)
}

// rangeOf leaves room for the list to double.
func (c *candidate) rangeOf(numbers []int) *Pages {
	const fewest = 10
	if len(numbers) == 0 {
		return nil
	}
	pages := &Pages{Name: c.pageName(), From: min(slices.Min(numbers), 1), Seen: slices.Max(numbers)}
	pages.To = min(max(2*pages.Seen, 2*c.fullPages, fewest), rules.MaxCombinations-1)
	return pages
}

// asPages is nil unless the one number in the keys is small enough for each to list, as that of a page or an offset is.
func (c *candidate) asPages(keys []string) *Pages {
	var numbers []int
	for _, key := range keys {
		found := c.form.FindStringSubmatch(key)
		if len(found) != 2 {
			return nil
		}
		number, err := strconv.Atoi(found[1])
		if err != nil || number < 0 || number >= rules.MaxCombinations {
			return nil
		}
		numbers = append(numbers, number)
	}
	return c.rangeOf(numbers)
}

// holdsSeveralRows finds a list where a candidate expects one row, as when a page begins with the row that its offset is the id of.
func (m *matcher) holdsSeveralRows(ctx context.Context, c *candidate) (bool, error) {
	const looks, several = 3, 3
	samples, lists := c.evidence.samples[:min(len(c.evidence.samples), looks)], 0
	for _, s := range samples {
		// The row's own texts show nothing, even if other rows share them.
		others := slices.DeleteFunc(slices.Clone(s.value.strings), func(text string) bool {
			return slices.ContainsFunc(s.rows[0], func(v row.Value) bool { return string(v.Text) == text })
		})
		if len(others) < several {
			continue
		}
		rows, err := m.rowsLike(ctx, c.table, s.value, true)
		if err != nil {
			return false, err
		}
		for column, definition := range c.table.Columns {
			texts := map[string]bool{}
			for _, values := range rows {
				if text := string(values[column].Text); isText(definition) && slices.Contains(others, text) {
					texts[text] = true
				}
			}
			if len(texts) >= several {
				lists++
				break
			}
		}
	}
	return 2*lists > len(samples), nil
}

// matchLists finds the table of each paged list that no column narrows.
func (m *matcher) matchLists(ctx context.Context) error {
	var sizes map[row.TableName]int64
	groups := keygroup.ByForm(m.open)
	var lists []string
	for _, form := range keygroup.Largest(groups) {
		// Lists that differ in another value belong to rows that were not found.
		if key := groups[form][0]; len(groups[form]) == 1 && m.pages[key] != nil && terminal.Value(key) == key && !strings.Contains(key, "#{") {
			lists = append(lists, key)
		}
	}
	for _, key := range lists[:min(len(lists), maxLists)] {
		if sizes == nil {
			sizes = m.server.EstimateRows(ctx, m.tables[0].Database)
		}
		if err := m.read(ctx, []string{key}); err != nil {
			return err
		}
		var rivals []*candidate
		for _, t := range m.tables {
			c, err := m.weighList(ctx, t, key, sizes[t.TableName])
			if err != nil {
				return err
			}
			if (c.named || len(c.evidence.found) > 0) && !soundsLikeState(wordsOf(key), wordsOf(t.stem)) {
				rivals = append(rivals, c)
			}
		}
		m.decideList(key, rivals)
	}
	return nil
}

// decideList wants one table. The others whose texts are in the pages are its parents, or copies.
func (m *matcher) decideList(key string, rivals []*candidate) {
	if len(rivals) == 0 {
		return
	}
	most := len(slices.MaxFunc(rivals, func(a, b *candidate) int { return len(a.evidence.found) - len(b.evidence.found) }).evidence.found)
	best := bestNamed(slices.DeleteFunc(slices.Clone(rivals), func(c *candidate) bool { return 5*len(c.evidence.found) < 4*most }))
	texts := slices.Compact(slices.Sorted(slices.Values(m.values[key].strings)))
	switch {
	case most == 0 && m.values[key].legible() && len(texts) > pagesRead:
		m.leaveUndecided(rivals, "the pages hold nothing of the table that their keys name")
	case len(best) > 1:
		m.leaveUndecided(best, "the pages fit several tables equally well")
	default:
		m.accept(best[0])
	}
}

// weighList looks for a table's rows in the pages of a list.
func (m *matcher) weighList(ctx context.Context, t *table, key string, size int64) (*candidate, error) {
	c := newCandidate(t, index{}, key, nil)
	c.named, c.affinity = namesTable(key, t), namedLetters(wordsOf(key), t.stem)
	c.form, c.explained, c.paged, c.evidence.found = c.compileForm(), map[string]bool{key: true}, true, map[finding]bool{}
	value := m.values[key]
	rows, err := m.rowsLike(ctx, t, value, c.named || size <= smallTable)
	if err != nil {
		return nil, err
	}
	// The column with the most different texts in the pages tells which rows they hold.
	listed := sample{key: key, value: value}
	for column, definition := range t.Columns {
		found, holding := map[finding]bool{}, []row.Row(nil)
		for _, values := range rows {
			if text := string(values[column].Text); definition.Kind == row.Text && len(text) >= shortestText && value.holds(text, false) {
				found[finding{key, text}], holding = true, append(holding, values)
			}
		}
		if len(found) > max(len(c.evidence.found), min(len(m.pages[key]), pagesRead), 2) {
			c.evidence.found, listed.rows = found, holding
		}
	}
	if len(listed.rows) == 0 {
		return c, nil
	}
	perPage := max(len(c.evidence.found)/min(len(m.pages[key]), pagesRead), 1)
	c.fullPages = int(max(size, int64(len(rows))))/perPage + 1
	c.evidence.joins, err = m.joinsOf(ctx, c, t, []sample{listed}, nil)
	return c, err
}

// rowsLike reads a table's first rows and, if it may search, those that have one of a value's strings in a text column.
func (m *matcher) rowsLike(ctx context.Context, t *table, value *cached, search bool) (rows []row.Row, err error) {
	columns := t.legibleColumns(false)
	if !slices.ContainsFunc(t.Columns, func(c row.Column) bool { return c.Kind == row.Text }) {
		return nil, nil
	}
	if len(t.PrimaryKey) > 0 {
		var names []string
		for _, column := range columns {
			names = append(names, t.Columns[column].Name)
		}
		rows, _ = m.server.Page(ctx, source.Page{Table: t.Table, Columns: names, Limit: rowsRead}) // what cannot be read is only no evidence
	}
	if len(rows) > 0 && len(rows) < rowsRead && len(t.shards) == 1 || !search {
		return rows, ctx.Err()
	}
	rows = nil
	for _, column := range columns {
		if t.Columns[column].Kind == row.Text {
			texts := t.arguments(index{columns: []int{column}}, spread(value.strings, keysPerQuery))
			found, err := t.find(ctx, m.server, index{columns: []int{column}}, texts, columns)
			if err != nil && !errors.Is(err, source.ErrBusy) {
				return nil, err
			}
			rows = append(rows, found...)
		}
	}
	return rows, nil
}
