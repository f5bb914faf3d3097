package judge

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/inspect/redisview"
	"github.com/unstale/unstale/internal/row"
)

// maxMembers bounds the names that are compared in one value, and that are remembered for one template.
const maxMembers = 256

// absence is what applications and their serialisers commonly cache for a row that does not exist: a word or a sign, an empty
// collection, PHP's null and false, or Spring's NullValue.
var absence = regexp.MustCompile(`(?is)^(?:[^\pL\pN\x{FFFD}]*(?:(?:null|nil|none|false|empty|missing|absent|not.?(?:found|exists?)).?(?:value|placeholder|marker)?)?[^\pL\pN\x{FFFD}]*` +
	`|-1|0|N;|b:0;|a:0:\{\}|.{0,80}NullValue.{0,40})$`)

// pickledAbsence is Python's None, False and empty list, after the protocol's two bytes.
var pickledAbsence = []string{"N.", "\x89.", "]\x94."}

func marksAbsence(entry redisview.Entry) bool {
	if strings.HasPrefix(entry.Text, "\x80") && len(entry.Text) > 2 {
		return slices.Contains(pickledAbsence, entry.Text[2:])
	}
	return entry.Type == "string" && absence.MatchString(entry.Text)
}

// class is the sort of a value. Values of different classes are no copies of one another.
type class uint8

const (
	null class = iota
	number
	moment
	text
)

// cell is the distinct values of one member or column, spelt so that equal values are equal texts. NULL and the empty text are left out.
type cell struct {
	class  class
	values []string
}

var (
	numeral       = regexp.MustCompile(`^-?\d{1,65}(\.\d{1,40})?([eE][-+]?\d{1,2})?$`)
	momentLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly}
)

func (c *cell) add(value string) {
	if value == "" {
		return
	}
	sort := text
	if numeral.MatchString(value) {
		exact, _ := new(big.Rat).SetString(value)
		sort, value = number, exact.RatString()
	} else if len(value) >= len(time.DateOnly) && value[4] == '-' {
		for _, layout := range momentLayouts {
			if at, err := time.Parse(layout, value); err == nil {
				sort, value = moment, at.UTC().Format(time.RFC3339)
				break
			}
		}
	}
	c.class = max(c.class, sort)
	if at, found := slices.BinarySearch(c.values, value); !found {
		c.values = slices.Insert(c.values, at, value)
	}
}

func (c cell) equal(other cell) bool { return slices.Equal(c.values, other.values) }

// blank values are the same in any unit or format, so that they agree shows little.
func (c cell) blank() bool { return len(c.values) == 0 || slices.Equal(c.values, []string{"0"}) }

// comparison is a cached value and the rows behind it, taken apart.
type comparison struct {
	// members are by path, such as brand.name or tags[]. That of a bare value is empty.
	members map[string]*cell
	names   []string
	columns []cell
	// clues are the values in the key, with which a stale value agrees too.
	clues cell
}

func comparisonOf(o *Origin) comparison {
	c := comparison{members: map[string]*cell{}}
	for _, clue := range o.Clues {
		c.clues.add(clue.Text)
	}
	for i, column := range o.result.Columns {
		var values cell
		for _, r := range o.result.Rows {
			values.add(string(r[i].Text))
		}
		if column.Kind != row.JSON && column.Kind != row.BitField && !column.IsBinary() {
			c.names, c.columns = append(c.names, column.Name), append(c.columns, values)
		}
	}
	var document any
	decoder := json.NewDecoder(strings.NewReader(o.entry.Text))
	decoder.UseNumber()
	switch {
	case o.entry.Type == "hash":
		for _, field := range o.entry.Fields {
			c.flatten(field.Name, field.Text)
		}
	case json.Valid([]byte(o.entry.Text)) && decoder.Decode(&document) == nil:
		c.flatten("", document)
	case utf8.ValidString(o.entry.Text):
		c.flatten("", o.entry.Text)
	}
	return c
}

func (c *comparison) flatten(path string, node any) {
	var value string
	switch node := node.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			c.flatten(strings.TrimPrefix(path+"."+name, "."), node[name])
		}
		return
	case []any:
		for _, item := range node {
			c.flatten(path+"[]", item)
		}
		return
	case string:
		value = node
	case json.Number:
		value = string(node)
	case bool:
		if value = "0"; node {
			value = "1"
		}
	}
	if c.members[path] == nil && len(c.members) < maxMembers {
		c.members[path] = new(cell)
	}
	if member := c.members[path]; member != nil {
		member.add(value)
	}
}

// inKey says that a member only repeats a value of the key.
func (c *comparison) inKey(member cell) bool {
	return len(member.values) == 1 && slices.Contains(c.clues.values, member.values[0])
}

var notInName = regexp.MustCompile(`[^\pL\pN]`)

func plain(name string) string { return strings.ToLower(notInName.ReplaceAllString(name, "")) }

func lastOf(path string) string { return plain(path[strings.LastIndex(path, ".")+1:]) }

// namesakes are the columns that a member is named after: brandId after brand_id, and brand.name after brand_name. It is named after
// name too, unless a member nearer the top is. A bare value, or list of them, is named after the only column.
func (c *comparison) namesakes(path string) (columns []int) {
	last, nearest := lastOf(path), true
	for other := range c.members {
		nearest = nearest && (strings.Count(other, ".") >= strings.Count(path, ".") || lastOf(other) != last)
	}
	for i, name := range c.names {
		if name = plain(name); name == plain(path) || name == last && nearest || last == "" && len(c.names) == 1 {
			columns = append(columns, i)
		}
	}
	return columns
}
