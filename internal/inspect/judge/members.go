package judge

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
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

// comparison is a cached value and the rows behind it, taken apart.
type comparison struct {
	// members are by path, such as brand.name or tags[]. That of a bare value is empty.
	members map[string]*cell
	names   []string
	columns []cell
	// clues are the values in the key, with which a stale value agrees too.
	clues cell
	// listOnly says that an empty result tells nothing of the members outside a list. few says that hardly any key has been learnt from.
	listOnly, few bool
}

func comparisonOf(o *Origin) comparison {
	c := comparison{members: membersOf(o.entry), listOnly: len(o.result.Rows) == 0 && !o.single}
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
	return c
}

func membersOf(entry redisview.Entry) map[string]*cell {
	c := comparison{members: map[string]*cell{}}
	var document any
	decoder := json.NewDecoder(strings.NewReader(entry.Text))
	decoder.UseNumber()
	switch {
	case entry.Type == "hash":
		for _, field := range entry.Fields {
			c.flatten(field.Name, field.Text)
		}
	case json.Valid([]byte(entry.Text)) && decoder.Decode(&document) == nil:
		c.flatten("", document)
	case utf8.ValidString(entry.Text):
		c.flatten("", entry.Text)
	}
	return c.members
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

// speaksOf says that the value and the rows can be compared in a member. A list that has lost all its items has lost their members too.
func (c *comparison) speaksOf(path string) bool {
	list, _, inList := strings.Cut(path, "[]")
	if !inList {
		return !c.listOnly && (c.members[path] != nil || c.leavesOut(path))
	}
	for other := range c.members {
		if strings.HasPrefix(other, list+"[]") || list == "" {
			return c.members[path] != nil
		}
	}
	return true
}

// leavesOut says that the value is an object without the member.
func (c *comparison) leavesOut(path string) bool {
	return c.members[path] == nil && len(c.members) > 0 && len(c.members) < maxMembers && c.members[""] == nil && path != "" && !strings.Contains(path, "[]")
}

// mayDerive says that a member which differs from its column may yet be made from the row, as another column stands in for a NULL.
func (c *comparison) mayDerive(member, column cell) bool {
	return member.formOf(column) || column.class == null && member.class == text && slices.ContainsFunc(c.columns, member.equal)
}

var notInName = regexp.MustCompile(`^is_|^is(\p{Lu})|[^\pL\pN]`)

// plain makes one name of isActive, is_active and Active.
func plain(name string) string { return strings.ToLower(notInName.ReplaceAllString(name, "$1")) }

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

// nameOf is a member's path for people.
func nameOf(path string) string {
	switch path {
	case "":
		return "its content"
	case "[]":
		return "its items"
	}
	return path
}
