package expression

import (
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// Shape holds every text that the expression can give for rows of the table. A column that the table lacks is any text.
func (e *Expression) Shape(t *row.Table) pattern.Shape {
	if t != nil {
		if texts, ok := e.enumerate(t); ok {
			return texts
		}
		if typed, err := e.typed(t); err == nil {
			return typed.shape()
		}
	}
	return e.anyShape
}

// typedTree is an expression that has been checked against a table.
type typedTree struct {
	tree *ast.AST
	// columns has the index in the table for each node that is a column: -1 if the table lacks it.
	columns map[int64]int
	table   *row.Table
}

func (s *typedTree) shape() pattern.Shape { return s.of(s.tree.Expr()) }

func (s *typedTree) of(e ast.Expr) pattern.Shape {
	if index, ok := s.columns[e.ID()]; ok {
		if index >= 0 {
			return pattern.OfColumn(s.table.Columns[index])
		}
		return pattern.AnyText
	}
	switch literal := e.AsLiteral().(type) {
	case types.String:
		return pattern.Literal(literal)
	case types.Bytes:
		return pattern.Literal(literal)
	}
	var choices pattern.OneOf
	for _, choice := range choicesOf(e) {
		choices = append(choices, s.of(choice))
	}
	if choices != nil {
		return choices
	}
	if shape := s.ofCall(e); shape != nil {
		return shape
	}
	switch s.tree.GetType(e.ID()).Kind() {
	case types.IntKind:
		return pattern.Number
	case types.BoolKind:
		return pattern.OneOf{pattern.Framing("true"), pattern.Framing("false")}
	}
	return pattern.AnyText
}

// ofCall returns nil where the function's name tells nothing.
func (s *typedTree) ofCall(e ast.Expr) pattern.Shape {
	call := e.AsCall()
	name, args := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		return nil
	}
	if function, ok := textFunctions[name]; ok {
		return function.shape(s.of(args[0]))
	}
	switch name {
	case "dyn":
		if args[0].AsLiteral() == types.NullValue {
			return pattern.OneOf{}
		}
	case "string":
		return s.of(args[0])
	case "int", "size", "unix", "unixMilli", "crc32":
		return pattern.AnyInteger
	case "lpad":
		if pad, constant := args[2].AsLiteral().(types.String); constant {
			return pattern.Sequence{pattern.Run{Alphabet: string(pad), Max: pattern.Unbounded}, s.of(args[0])}
		}
	case "formatTime":
		if format, constant := args[1].AsLiteral().(types.String); constant {
			parts, _ := parseFormat(string(format)) // checked when compiling
			var shape pattern.Sequence
			for _, part := range parts {
				shape = append(shape, part.shape)
			}
			return shape
		}
	case operators.Add:
		if kind := s.tree.GetType(e.ID()).Kind(); kind == types.StringKind || kind == types.BytesKind {
			return pattern.Sequence{s.of(args[0]), s.of(args[1])}
		}
	}
	return nil
}

func always(shape pattern.Shape) func(pattern.Shape) pattern.Shape {
	return func(pattern.Shape) pattern.Shape { return shape }
}

// textOf is free text without the ASCII characters that the alphabet lacks.
func textOf(alphabet string) pattern.Shape {
	var except []byte
	for c := range byte(utf8.RuneSelf) {
		if strings.IndexByte(alphabet, c) < 0 {
			except = append(except, c)
		}
	}
	return pattern.Text{Max: pattern.Unbounded, Except: string(except)}
}

func trimmedShape(s pattern.Shape) pattern.Shape {
	switch s.(type) {
	case pattern.Text, pattern.Integer:
		return s
	}
	return pattern.AnyText
}

func hexShape(s pattern.Shape) pattern.Shape {
	if fixed, ok := s.(pattern.Binary); ok {
		return pattern.Hex(2*fixed.Length, 2*fixed.Length)
	}
	return pattern.Hex(0, pattern.Unbounded)
}
