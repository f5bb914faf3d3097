package lookback

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

// manyToOne are the character sets in which two byte strings can stand for one text, so that the text does not find its rows.
var manyToOne = []string{"big5", "cp932", "eucjpms", "sjis", "ujis"}

// collated is a text under a collation.
type collated struct {
	collation
	text string
}

// match is a version that a parent's value may find.
type match struct {
	*version

	// surely is false if that depends on whether the collation ignores trailing spaces.
	surely bool
}

// carries says whether the children of a parent with these values can be found, and whether they would take the values as they are.
func (k *Key) carries(values row.Row) bool {
	for i, value := range values {
		from, to := k.Parent.Row.Columns[k.ParentColumns[i]], k.Child.Row.Columns[k.Columns[i]]
		switch {
		case !value.Known():
			return false
		case to.Kind != row.Text || value.State == row.Null:
		case from.Type != to.Type && isPadded(from, value.Text),
			slices.Contains(manyToOne, to.Charset) && utf8.RuneCount(value.Text) < len(value.Text):
			return false
		}
	}
	return true
}

// isPadded says that a value is stored with trailing spaces, which a CHAR hides and a VARCHAR shows.
func isPadded(c row.Column, text []byte) bool {
	return c.Type == "char" && len(text) < c.Length || bytes.HasSuffix(text, []byte(" "))
}

// find gives the children of each parent's values.
func (p *past) find(ctx context.Context, k *Key, parents []row.Row) (children [][]match, known bool) {
	p.readChildren(ctx, k, parents)
	rows, places := p.rowsOf(k.Child), k.Child.places(k.Columns)
	if rows.lost {
		return nil, false
	}
	index := rows.indexes[k]
	index.fresh = slices.DeleteFunc(index.fresh, func(v *version) bool { return v.gone })
	all := slices.Clone(parents)
	for _, v := range index.fresh {
		all = append(all, pick(v.values, places))
	}
	compared, known := p.compared(ctx, k, all)
	if !known {
		return nil, false
	}
	for i, v := range index.fresh {
		index.byValue[compared[len(parents)+i]] = append(index.byValue[compared[len(parents)+i]], v)
	}
	index.fresh, children = nil, make([][]match, len(parents))
	for i, values := range parents {
		index.byValue[compared[i]] = slices.DeleteFunc(index.byValue[compared[i]], func(v *version) bool { return v.gone })
		for _, v := range index.byValue[compared[i]] {
			children[i] = append(children[i], match{v, k.Exact || slices.EqualFunc(values, pick(v.values, places), endAlike)})
		}
	}
	return children, true
}

func endAlike(a, b row.Value) bool {
	return same(a, b) || !bytes.HasSuffix(a.Text, []byte(" ")) && !bytes.HasSuffix(b.Text, []byte(" "))
}

// compared gives a text for each set of values of the key's columns. Two sets that the server takes for equal get the same.
func (p *past) compared(ctx context.Context, k *Key, all []row.Row) (texts []string, known bool) {
	if slices.ContainsFunc(all, func(values row.Row) bool {
		return slices.ContainsFunc(values, func(v row.Value) bool { return !v.Known() })
	}) {
		return nil, false
	}
	if !k.Exact {
		if all, known = p.weighed(ctx, k, all); !known {
			return nil, false
		}
	}
	for _, values := range all {
		texts = append(texts, encode(values))
	}
	return texts, true
}

// weighed puts weights in the place of texts. The server tells them, since only it knows its collations.
func (p *past) weighed(ctx context.Context, k *Key, all []row.Row) (weighed []row.Row, known bool) {
	t := k.Child
	if p.reader.facts[t] == nil && !p.query(t, func() error { return p.reader.learn(ctx, t, factsLimit) }) {
		return nil, false
	}
	eachText := func(visit func(value *row.Value, text collated)) {
		for _, values := range weighed {
			for i, column := range k.Columns {
				if t.Row.Columns[column].Kind == row.Text && values[i].State == row.Present {
					visit(&values[i], collated{p.reader.facts[t].collations[column], strings.TrimRight(string(values[i].Text), " ")})
				}
			}
		}
	}
	for _, values := range all {
		weighed = append(weighed, slices.Clone(values))
	}
	var missing []collated
	eachText(func(_ *row.Value, text collated) {
		if _, has := p.weights[text]; !has {
			missing, p.weights[text] = append(missing, text), ""
		}
	})
	if slices.ContainsFunc(missing, collated.mayEndInPadding) || !p.weigh(ctx, t, missing) {
		for _, text := range missing {
			delete(p.weights, text)
		}
		return nil, false
	}
	eachText(func(value *row.Value, text collated) { value.Text = []byte(p.weights[text]) })
	return weighed, true
}

// mayEndInPadding says that the text may end in something that a collation takes for spaces, and then ignores.
func (c collated) mayEndInPadding() bool {
	body := strings.TrimRightFunc(c.text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S) })
	return strings.ContainsFunc(c.text[len(body):], unicode.IsSpace)
}

func (p *past) weigh(ctx context.Context, t *Table, texts []collated) bool {
	for chunk := range slices.Chunk(texts, valuesPerQuery) {
		calls := make([]string, len(chunk))
		for i, c := range chunk {
			literal := conn.Literal(row.Column{Kind: row.Text}, row.Value{Text: []byte(c.text), State: row.Present})
			calls[i] = fmt.Sprintf("WEIGHT_STRING(CONVERT(%s USING %s) COLLATE %s) w", literal, conn.QuoteName(c.charset), conn.QuoteName(c.name))
		}
		var found []row.Row
		if !p.query(t, func() (err error) {
			found, err = p.snapshot.Select(ctx, "SELECT "+strings.Join(calls, ", "))
			return err
		}) {
			return false
		}
		for i, c := range chunk {
			p.weights[c] = string(found[0][i].Text)
		}
		if !p.charge(found[0]) {
			return false
		}
	}
	return true
}
