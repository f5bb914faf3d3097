// Package template turns rows into keys by templates such as product:#{id}.
package template

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// MaxKeyLength is the most bytes in a template, and in a key that it gives.
const MaxKeyLength = 4096

// Template is literal text with placeholders. It is safe for concurrent use.
type Template struct {
	source string
	parts  []part
	weight int
}

// part is literal text, or else a placeholder. One such as #{unit-price} has both a column and an expression, and is the
// column in a table that has it.
type part struct {
	literal    string
	column     string
	expression *expression.Expression
}

var (
	plainName = regexp.MustCompile(`^[\pL_$][\pL\pM\pN_$]*$`)
	oddName   = regexp.MustCompile(`^[\pL\pN_$#@][\pL\pM\pN_$#@%./ -]*$`)
)

// Parse reads a template.
func Parse(source string) (*Template, error) {
	if source == "" || len(source) > MaxKeyLength {
		return nil, fmt.Errorf("a template needs from 1 to %d bytes, and this has %d", MaxKeyLength, len(source))
	}
	t := &Template{source: source}
	for rest := source; rest != ""; {
		literal, inside, found := strings.Cut(rest, "#{")
		t.add(part{literal: literal})
		if !found {
			break
		}
		end := expression.End(inside)
		if end < 0 {
			return nil, errors.New(`#{ is not closed; add }, or write #{'#{'} for the two characters themselves`)
		}
		placeholder, err := t.parsePlaceholder(strings.TrimSpace(inside[:end]))
		if err != nil {
			return nil, fmt.Errorf("in #{%s}: %w", inside[:end], err)
		}
		t.add(placeholder)
		rest = inside[end+1:]
	}
	return t, nil
}

func (t *Template) add(p part) {
	if p.isLiteral() && len(t.parts) > 0 && t.parts[len(t.parts)-1].isLiteral() {
		t.parts[len(t.parts)-1].literal += p.literal
	} else if p != (part{}) {
		t.parts = append(t.parts, p)
	}
}

func (t *Template) parsePlaceholder(text string) (part, error) {
	name, quoted := expression.Unquote(text)
	if name == "" {
		return part{}, errors.New("a column or an expression is needed")
	}
	if quoted || plainName.MatchString(name) {
		return part{column: name}, nil
	}
	compiled, err := expression.CompileText(text)
	if err == nil {
		t.weight += compiled.Weight()
	} else {
		t.weight += max(len(text), expression.MinWeight)
	}
	switch {
	case oddName.MatchString(text):
		return part{column: text, expression: compiled}, nil
	case err != nil:
		return part{}, err
	case len(compiled.Columns()) == 0:
		evaluator := compiled.Bind(nil)
		constant, err := evaluator.Append(nil, nil)
		if t.weight += evaluator.Cost() + len(constant); len(constant) > MaxKeyLength {
			return part{}, ErrTooLong
		}
		return part{literal: string(constant)}, err
	}
	return part{expression: compiled}, nil
}

func (p part) isLiteral() bool { return p.column == "" && p.expression == nil }

// in settles whether a placeholder is a column or an expression.
func (p part) in(table *row.Table) part {
	if p.expression == nil || p.column != "" && table.Find(p.column) >= 0 {
		return part{literal: p.literal, column: p.column}
	}
	return part{expression: p.expression}
}

// Weight is that of the template's expressions, with the work that its constants took.
func (t *Template) Weight() int { return t.weight }

func (t *Template) String() string { return t.source }

// Columns names the columns that the template reads from the table, whether or not it has them.
func (t *Template) Columns(table *row.Table) []string {
	var names []string
	for _, p := range t.parts {
		if p = p.in(table); p.expression != nil {
			names = append(names, p.expression.Columns()...)
		} else if p.column != "" {
			names = append(names, p.column)
		}
	}
	return names
}

// Mentions names every column that the template would read from one table or another.
func (t *Template) Mentions() []string {
	names := t.Columns(nil)
	for _, p := range t.parts {
		if p.column != "" && p.expression != nil {
			names = append(names, p.column)
		}
	}
	return names
}

// Check finds type errors in the template's expressions, given the table's columns.
func (t *Template) Check(table *row.Table) error {
	for _, p := range t.parts {
		if p = p.in(table); p.expression != nil {
			if err := p.expression.Check(table); err != nil {
				return fmt.Errorf("in #{%s}: %w", p.expression, err)
			}
		}
	}
	return nil
}

// Shape holds every key that rows of the table can give. The table may be nil; a column that it lacks is any text.
func (t *Template) Shape(table *row.Table) pattern.Shape {
	shape := make(pattern.Sequence, len(t.parts))
	for i, p := range t.parts {
		switch p = p.in(table); {
		case p.isLiteral():
			shape[i] = pattern.Literal(p.literal)
		case p.expression != nil:
			shape[i] = p.expression.Shape(table)
		case table.Find(p.column) >= 0:
			shape[i] = pattern.OfColumn(table.Columns[table.Find(p.column)])
		default:
			shape[i] = pattern.AnyText
		}
	}
	return shape
}

// PlainColumns has an entry for each part of Shape: the index of the column that the part holds as it is, or else -1.
func (t *Template) PlainColumns(table *row.Table) []int {
	columns := make([]int, len(t.parts))
	for i, p := range t.parts {
		if columns[i] = -1; p.in(table).column != "" {
			columns[i] = table.Find(p.column)
		}
	}
	return columns
}

// Literals returns the template's parts in order: literal text as it is, and "" for a placeholder.
func (t *Template) Literals() []string {
	literals := make([]string, len(t.parts))
	for i, p := range t.parts {
		literals[i] = p.literal
	}
	return literals
}

// EndsInLiteral says whether literal text follows the last placeholder.
func (t *Template) EndsInLiteral() bool {
	return len(t.parts) > 0 && t.parts[len(t.parts)-1].isLiteral()
}
