package expression

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"reflect"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// A decoded document takes up to fifty times the memory of its text, so objects and arrays stay text, and are read where they are.

var errNotJSON = errors.New("the text is not JSON")

// parseJSON gives the first value of a text, which must not change while the value is in use.
func parseJSON(text []byte) ref.Val {
	value, _ := cutValue(skipSpace(text))
	if json.Valid(value) {
		return valueOf(value)
	}
	// A number or a word may run into other text, as in 2025-01-01.
	var first json.RawMessage
	if json.NewDecoder(bytes.NewReader(value[:min(len(value), MaxLength)])).Decode(&first) != nil {
		return types.WrapErr(errNotJSON)
	}
	return valueOf(jsonText(first))
}

// jsonText is one valid value, without white space around it.
type jsonText []byte

func valueOf(text jsonText) ref.Val {
	switch text[0] {
	case '{':
		return &jsonObject{jsonContainer{text: text}}
	case '[':
		return &jsonArray{jsonContainer: jsonContainer{text: text}}
	case '"':
		return types.String(unquoted(text))
	case 't', 'f':
		return types.Bool(text[0] == 't')
	case 'n':
		return types.NullValue
	}
	return parseNumber(string(text))
}

func unquoted(text jsonText) []byte {
	if inner := text[1 : len(text)-1]; bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	var decoded string
	_ = json.Unmarshal(text, &decoded) // it is valid
	return []byte(decoded)
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\n' || text[0] == '\r' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// cutValue finds the end of the value with which text starts. It checks nothing.
func cutValue(text []byte) (value jsonText, rest []byte) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			if quoted = !quoted; !quoted && depth == 0 {
				return text[:i+1], text[i+1:]
			}
		case quoted:
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']' || c <= ' '):
			return text[:i], text[i:]
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return text[:i+1], text[i+1:]
			}
		}
	}
	return text, nil
}

// jsonAdapter gives the items of an opened container.
type jsonAdapter struct{}

func (jsonAdapter) NativeToValue(value any) ref.Val {
	if text, ok := value.(jsonText); ok {
		return valueOf(text)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// jsonContainer is an object or an array. One item is found in the text; for what needs all at once, it is opened, one level deep.
type jsonContainer struct {
	text jsonText
	// length is 0 until the items have been counted.
	length int
	opened ref.Val
}

// items gives each value, with its quoted name in an object.
func (c *jsonContainer) items() iter.Seq2[jsonText, jsonText] {
	return func(yield func(name, value jsonText) bool) {
		for rest := skipSpace(c.text[1:]); len(rest) > 1; rest = skipSpace(skipSpace(rest)[1:]) {
			var name, value jsonText
			if value, rest = cutValue(rest); c.text[0] == '{' {
				name = value
				value, rest = cutValue(skipSpace(skipSpace(rest)[1:]))
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

func (c *jsonContainer) count() int {
	if c.length == 0 {
		for range c.items() {
			c.length++
		}
	}
	return c.length
}

func (c *jsonContainer) open() ref.Val {
	switch {
	case c.opened != nil:
	case c.count() > MaxItems:
		halt(ErrItems)
	case c.text[0] == '{':
		members := make(map[ref.Val]ref.Val, c.count())
		for name, value := range c.items() {
			members[types.String(unquoted(name))] = valueOf(value)
		}
		c.opened = types.NewRefValMap(jsonAdapter{}, members)
	default:
		values := make([]jsonText, 0, c.count())
		for _, value := range c.items() {
			values = append(values, value)
		}
		c.opened = types.NewDynamicList(jsonAdapter{}, values)
	}
	return c.opened
}

func (c *jsonContainer) ConvertToNative(to reflect.Type) (any, error) {
	return c.open().ConvertToNative(to)
}

func (c *jsonContainer) ConvertToType(to ref.Type) ref.Val { return c.open().ConvertToType(to) }

func (c *jsonContainer) Equal(other ref.Val) ref.Val { return c.open().Equal(other) }

func (c *jsonContainer) Contains(item ref.Val) ref.Val {
	return c.open().(traits.Container).Contains(item)
}

func (c *jsonContainer) Iterator() traits.Iterator { return c.open().(traits.Iterable).Iterator() }

func (c *jsonContainer) IsZeroValue() bool { return c.count() == 0 }

func (c *jsonContainer) Value() any { return c.text }

// walk gives what Iterator would, an array's items or an object's names, without opening the container.
func (c *jsonContainer) walk(yield func(ref.Val) bool) {
	for name, value := range c.items() {
		if name != nil {
			value = name
		}
		if !yield(valueOf(value)) {
			return
		}
	}
}

type jsonObject struct{ jsonContainer }

var _ traits.Mapper = (*jsonObject)(nil)

func (*jsonObject) Type() ref.Type { return types.MapType }

// Size counts a repeated name once.
func (o *jsonObject) Size() ref.Val { return o.open().(traits.Sizer).Size() }

// Find gives the last member of that name.
func (o *jsonObject) Find(key ref.Val) (ref.Val, bool) {
	if o.opened != nil {
		return o.opened.(traits.Mapper).Find(key)
	}
	var found jsonText
	if wanted, ok := key.(types.String); ok {
		for name, value := range o.items() {
			if string(unquoted(name)) == string(wanted) {
				found = value
			}
		}
	}
	if found == nil {
		return nil, false
	}
	return valueOf(found), true
}

func (o *jsonObject) Get(key ref.Val) ref.Val {
	if value, found := o.Find(key); found {
		return value
	}
	return types.NewErr("no such key")
}

type jsonArray struct {
	jsonContainer

	// rest is the text from the bracket or comma before the item next.
	rest []byte
	next int
}

var _ traits.Lister = (*jsonArray)(nil)

func (*jsonArray) Type() ref.Type { return types.ListType }

func (a *jsonArray) Size() ref.Val { return types.Int(a.count()) }

func (a *jsonArray) Add(other ref.Val) ref.Val { return a.open().(traits.Adder).Add(other) }

// Get goes on from the item that it gave last, since CEL's own functions go through a list by index.
func (a *jsonArray) Get(index ref.Val) ref.Val {
	wanted, err := types.IndexOrError(index)
	if err != nil || wanted < 0 || wanted >= a.count() {
		return types.NewErr("no such item")
	}
	if a.rest == nil || wanted < a.next {
		a.next, a.rest = 0, a.text
	}
	var value jsonText
	for ; a.next <= wanted; a.next++ {
		value, a.rest = cutValue(skipSpace(skipSpace(a.rest)[1:]))
	}
	return valueOf(value)
}
