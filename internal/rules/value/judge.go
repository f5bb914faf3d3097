package value

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
)

// cachedName is the name under which a test sees the cached content.
const cachedName = "cached"

// Verdict says how cached content compares with its row.
type Verdict uint8

const (
	// Opaque content is not in the declared format, and so cannot be judged.
	Opaque Verdict = iota
	// Fresh content says what the row says.
	Fresh
	// Stale content says something else.
	Stale
)

// Judge compares cached content with a row, and with want, the content that the row gives. It goes by meaning, since the
// application may have written the key in a spelling of its own.
func (v *Value) Judge(cached, want Content, table *row.Table, values row.Row) Verdict {
	var fresh bool
	switch {
	case v.test != nil:
		holds, err := v.test.Bind(withCached(table)).Test(slices.Concat(row.Row{{Text: []byte(cached.document()), State: row.Present}}, values))
		if err != nil {
			return Opaque
		}
		fresh = holds
	case (cached.Fields == nil) != (want.Fields == nil):
		return Opaque
	case want.Fields != nil:
		fresh = !slices.ContainsFunc(want.Fields, func(field Field) bool { return !cached.has(field) })
	case v.Spec.Format == v1alpha1.FormatText:
		fresh = cached.Text == want.Text
	default:
		have, isJSON := decode(cached.Text)
		wanted, _ := decode(want.Text)
		if !isJSON || !sameKind(wanted, have) {
			return Opaque
		}
		fresh = sameMembers(wanted, have)
	}
	if fresh {
		return Fresh
	}
	return Stale
}

// Differences names the members or fields of want that cached content lacks or has otherwise, as far as the format has any.
func (v *Value) Differences(cached, want Content) (names []string) {
	for _, field := range want.Fields {
		if !cached.has(field) {
			names = append(names, field.Name)
		}
	}
	have, _ := decode(cached.Text)
	wanted, _ := decode(want.Text)
	haveMembers, _ := have.(map[string]any)
	wantedMembers, _ := wanted.(map[string]any)
	for name, member := range wantedMembers {
		if !same(member, haveMembers[name]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func withCached(table *row.Table) *row.Table {
	return &row.Table{Columns: slices.Concat([]row.Column{{Name: cachedName, Kind: row.LongText}}, table.Columns)}
}

// document is a string as it is, and a hash as a JSON object.
func (c Content) document() string {
	if c.Fields == nil {
		return c.Text
	}
	members := map[string]string{}
	for _, field := range c.Fields {
		members[field.Name] = field.Text
	}
	return encode(members)
}

func (c Content) has(want Field) bool {
	i := slices.IndexFunc(c.Fields, func(field Field) bool { return field.Name == want.Name })
	if i < 0 || want.Null {
		return i < 0 && want.Null
	}
	text := c.Fields[i].Text
	wanted, _ := decode(encode(want.typed))
	if _, isText := wanted.(string); isText {
		return text == want.Text || same(wanted, text)
	}
	have, isJSON := decode(text)
	return text == want.Text || isJSON && same(wanted, have)
}

func decode(text string) (document any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid([]byte(text)) && decoder.Decode(&document) == nil
	return document, ok
}

// sameKind is false for what an application keeps in place of an object or a list, such as its mark for "not found".
func sameKind(want, have any) bool {
	switch want.(type) {
	case map[string]any:
		_, ok := have.(map[string]any)
		return ok
	case []any:
		_, ok := have.([]any)
		return ok
	}
	return true
}

// sameMembers is same for a row or a list of rows, to which the application may add members, and whose NULLs it may omit.
func sameMembers(want, have any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, ok := have.(map[string]any)
		for name, member := range want {
			ok = ok && same(member, members[name])
		}
		return ok
	case []any:
		items, ok := have.([]any)
		return ok && slices.EqualFunc(want, items, sameMembers)
	}
	return same(want, have)
}

func same(want, have any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, ok := have.(map[string]any)
		for name := range members {
			_, wanted := want[name]
			ok = ok && wanted
		}
		return ok && sameMembers(want, have)
	case []any:
		items, ok := have.([]any)
		return ok && slices.EqualFunc(want, items, same)
	case json.Number, bool:
		a, b := number(want), number(have)
		return a != nil && b != nil && a.Cmp(b) == 0
	case string:
		text, ok := have.(string)
		return ok && (text == want || sameMoment(want, text))
	}
	return have == nil
}

// number also reads what drivers make of one: a DECIMAL in quotes, or a TINYINT as a boolean. It is nil for anything else.
func number(v any) *big.Rat {
	var text string
	switch v := v.(type) {
	case json.Number:
		text = string(v)
	case string:
		text = withoutZerofill(v)
	case bool:
		if text = "0"; v {
			text = "1"
		}
	}
	exact, _ := new(big.Rat).SetString(text)
	return exact
}

// sameMoment compares SELECT's spelling of a time, which is in UTC, with that or RFC 3339.
func sameMoment(want, have string) bool {
	moment, err := time.Parse(time.DateTime, want)
	return err == nil && slices.ContainsFunc([]string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime}, func(layout string) bool {
		other, err := time.Parse(layout, have)
		return err == nil && other.Equal(moment)
	})
}
