package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
)

// MaxSize is the most bytes in a value.
const MaxSize = 1 << 20

// ErrNone says that there is nothing to store: a NULL, a query without rows, or a hash without fields. Like every error
// of rendering, it holds no row values.
var ErrNone = errors.New("the row has no such value")

var errTooLarge = fmt.Errorf("a value is larger than %d bytes; leave large columns out", MaxSize)

// Content is what a key holds: a string, or else a hash.
type Content struct {
	Text string
	// Fields is nil for a string.
	Fields []Field
}

// Field is one field of a hash.
type Field struct {
	Name, Text string
	// Null says that the field is left out.
	Null bool

	// typed is the field as a member of a JSON object would be.
	typed any
}

// Size is the number of bytes.
func (c Content) Size() int {
	size := len(c.Text)
	for _, field := range c.Fields {
		size += len(field.Name) + len(field.Text)
	}
	return size
}

// Equal compares byte for byte.
func (c Content) Equal(other Content) bool {
	return c.Text == other.Text && slices.EqualFunc(c.Fields, other.Fields, func(a, b Field) bool {
		return a.Name == b.Name && a.Text == b.Text && a.Null == b.Null
	})
}

// Renderer gives the content for rows of one table, in one goroutine.
type Renderer func(row.Row) (Content, error)

// Bind prepares for rows of a table that has all of Columns. A value with a Query is rendered by FromResult instead.
func (v *Value) Bind(table *row.Table) Renderer {
	if v.expression != nil {
		evaluator := v.expression.Bind(table)
		return func(values row.Row) (Content, error) { return v.evaluate(evaluator, values) }
	}
	members := v.members(table)
	return func(values row.Row) (Content, error) { return v.fromFields(fieldsOf(members, table.Columns, values)) }
}

// FromResult renders what the value's query has returned.
func (v *Value) FromResult(columns []row.Column, rows []row.Row) (Content, error) {
	members := make([]member, len(columns))
	for i, column := range columns {
		if slices.ContainsFunc(columns[:i], func(other row.Column) bool { return other.Name == column.Name }) {
			return Content{}, fmt.Errorf("columns of the query share a name; give column %d another with AS", i+1)
		}
		members[i] = member{column.Name, i}
	}
	switch {
	case v.Spec.List:
		objects := make([]string, len(rows))
		for i, values := range rows {
			objects[i] = object(fieldsOf(members, columns, values))
		}
		return bounded(Content{Text: "[" + strings.Join(objects, ",") + "]"})
	case len(rows) == 0:
		return Content{}, ErrNone
	case len(rows) > 1:
		return Content{}, errors.New("the query gave several rows; set list, or add LIMIT 1")
	}
	return v.fromFields(fieldsOf(members, columns, rows[0]))
}

func (v *Value) fromFields(fields []Field) (Content, error) {
	switch format := v.Spec.Format; {
	case format != v1alpha1.FormatHash && format != v1alpha1.FormatText:
		return bounded(Content{Text: object(fields)})
	case !slices.ContainsFunc(fields, func(f Field) bool { return !f.Null }):
		return Content{}, ErrNone
	case format == v1alpha1.FormatHash:
		return bounded(Content{Fields: fields})
	case len(fields) > 1:
		return Content{}, fmt.Errorf("the format Text needs one column, and the query gave %d", len(fields))
	}
	return bounded(Content{Text: fields[0].Text})
}

func (v *Value) evaluate(evaluator *expression.Evaluator, values row.Row) (Content, error) {
	if v.Spec.Format == v1alpha1.FormatText {
		text, err := evaluator.Append(nil, values)
		if err != nil {
			return Content{}, withoutRowValues(err)
		}
		return bounded(Content{Text: string(text)})
	}
	document, err := evaluator.Document(values, MaxSize)
	if err != nil {
		return Content{}, withoutRowValues(err)
	}
	if v.Spec.Format != v1alpha1.FormatHash {
		return bounded(Content{Text: encode(document)})
	}
	members, isMap := document.(map[string]any)
	if !isMap {
		return Content{}, errors.New("the format Hash needs an expression that gives a map, such as {'title': title}")
	}
	var fields []Field
	for name, typed := range members {
		field := Field{Name: name, Null: typed == nil, typed: typed}
		switch typed := typed.(type) {
		case string:
			field.Text = typed
		case []byte:
			field.Text = string(typed)
		default:
			field.Text = encode(typed)
		}
		fields = append(fields, field)
	}
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	return v.fromFields(fields)
}

// withoutRowValues stands in for an error of CEL's, which may quote the row.
func withoutRowValues(err error) error {
	switch {
	case errors.Is(err, expression.ErrNull):
		return ErrNone
	case errors.Is(err, expression.ErrDocumentSize):
		return errTooLarge
	case expression.LimitIn(err) != nil:
		return expression.LimitIn(err)
	}
	return errors.New("the expression failed on a row")
}

func bounded(c Content) (Content, error) {
	if c.Size() > MaxSize {
		return Content{}, errTooLarge
	}
	return c, nil
}

func fieldsOf(members []member, columns []row.Column, values row.Row) []Field {
	fields := make([]Field, len(members))
	for i, m := range members {
		fields[i] = fieldOf(columns[m.column], values[m.column])
		fields[i].Name = m.name
	}
	return fields
}

func fieldOf(column row.Column, value row.Value) Field {
	text := string(value.Text)
	switch {
	case value.State != row.Present:
		return Field{Null: true}
	case column.Kind == row.BitField:
		text = new(big.Int).SetBytes(value.Text).String()
		return Field{Text: text, typed: json.Number(text)}
	case column.IsNumber():
		return Field{Text: text, typed: json.Number(withoutZerofill(text))}
	case column.Kind == row.JSON && json.Valid(value.Text):
		return Field{Text: text, typed: json.RawMessage(text)}
	case column.IsBinary():
		return Field{Text: text, typed: value.Text}
	}
	return Field{Text: text, typed: text}
}

func withoutZerofill(number string) string {
	for len(number) > 1 && number[0] == '0' && '0' <= number[1] && number[1] <= '9' {
		number = number[1:]
	}
	return number
}

// object keeps the order of the fields, which a map would lose.
func object(fields []Field) string {
	members := make([]string, len(fields))
	for i, field := range fields {
		members[i] = encode(field.Name) + ":" + encode(field.typed)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func encode(typed any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(typed) // its numbers are the source's or CEL's, and its raw JSON has been checked
	return strings.TrimSuffix(text.String(), "\n")
}
