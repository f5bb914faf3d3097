// Package expression evaluates CEL over a row, with SQL's numbers and NULL.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
)

const (
	// MaxLength is the most bytes in an expression.
	MaxLength = 2048
	// MaxCost bounds one evaluation. A step costs one, and so do every ten bytes or items that a call reads or makes.
	MaxCost = 100_000
	// MaxRead bounds the bytes that one evaluation copies from its row. To look into a document copies none.
	MaxRead = 64 << 20
	// MaxItems bounds an array or object of a document that is needed whole, and the pieces of a split.
	MaxItems = 100_000
)

// Why an evaluation gave no result. Any other error may quote the row, and so must stay out of logs and status.
var (
	ErrNull    = errors.New("the value is NULL")
	ErrUnknown = errors.New("the row's image lacks a column")
	ErrCost    = fmt.Errorf("the expression costs more than %d", MaxCost)
	ErrSize    = fmt.Errorf("the expression reads more than %d MiB", MaxRead>>20)
	ErrItems   = fmt.Errorf("the expression needs all of a list or map of more than %d items", MaxItems)
)

// Expression is compiled CEL whose free names are columns. It is safe for concurrent use.
type Expression struct {
	source     string
	isTest     bool
	isDocument bool
	columns    []string
	program    interpreter.InterpretableV2
	// anyShape is the Shape where no table is known.
	anyShape pattern.Shape
	weight   int
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(slices.Concat(
		[]cel.EnvOption{cel.OptionalTypes(), cel.EnableIdentifierEscapeSyntax(), ext.Strings(), ext.Encoders(), ext.Bindings(), boundedMacros},
		operatorDeclarations(), functionDeclarations(), columnDeclarations())...)
})

// CompileText compiles an expression that gives part of a key.
func CompileText(source string) (*Expression, error) { return compile(&Expression{source: source}) }

// CompileTest compiles an expression that is true or false.
func CompileTest(source string) (*Expression, error) {
	return compile(&Expression{source: source, isTest: true})
}

func compile(e *Expression) (*Expression, error) {
	if len(e.source) > MaxLength {
		return nil, fmt.Errorf("the expression has %d bytes, and the limit is %d", len(e.source), MaxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	var tree *cel.Ast
	if tree, e.columns, err = parse(env, e.source); err != nil {
		return nil, err
	}
	root := factory.CopyExpr(tree.NativeRep().Expr())
	if e.weight, err = weigh(root, len(e.source)); err != nil {
		return nil, err
	}
	typed, err := e.typeTree(env, tree, nil)
	if err != nil {
		return nil, err
	}
	if err := checkConstants(root); err != nil {
		return nil, err
	}
	e.anyShape = typed.shape()
	if e.program, err = e.plan(root); err != nil {
		return nil, err
	}
	return e, nil
}

// Weight stands for the time and memory that the expression took to compile. It is at least its length.
func (e *Expression) Weight() int { return e.weight }

func (e *Expression) String() string { return e.source }

// Columns names the columns that the expression reads.
func (e *Expression) Columns() []string { return e.columns }

// Check finds type errors, given the table's columns. A column that the table lacks may have any type.
func (e *Expression) Check(t *row.Table) error {
	_, err := e.typed(t)
	return err
}

// typed type-checks the expression, which only Check and Shape need. The program dispatches on values, so it serves every table.
func (e *Expression) typed(t *row.Table) (*typedTree, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, _, err := parse(env, e.source)
	if err != nil {
		return nil, err
	}
	return e.typeTree(env, tree, t)
}

// typedVariable stands for any column of a type, so that one environment checks the expressions of all tables.
func typedVariable(t *cel.Type) string { return "@" + t.TypeName() + "Column" }

func columnDeclarations() (declarations []cel.EnvOption) {
	for _, t := range []*cel.Type{cel.DynType, cel.IntType, cel.TimestampType, cel.BytesType, cel.StringType} {
		declarations = append(declarations, cel.Variable(typedVariable(t), t))
	}
	return declarations
}

// typeTree changes the tree that it is given.
func (e *Expression) typeTree(env *cel.Env, tree *cel.Ast, t *row.Table) (*typedTree, error) {
	root, columns := tree.NativeRep().Expr(), map[int64]int{}
	boundTypes(root)
	loosenTypes(root)
	visit(root, func(node ast.Expr) {
		if column, ok := columnOf(node); ok {
			columnType, index := cel.DynType, t.Find(e.columns[column])
			if columns[node.ID()] = index; index >= 0 {
				columnType = kindOf(t.Columns[index]).static
			}
			node.SetKindCase(factory.NewIdent(0, typedVariable(columnType)))
		}
	})
	checked, issues := env.Check(tree)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	switch kind := checked.OutputType().Kind(); {
	case e.isTest && kind != types.BoolKind && kind != types.DynKind:
		return nil, errors.New("a test must be true or false; compare the value, as in active != 0")
	case !e.isTest && !e.isDocument && (kind == types.ListKind || kind == types.MapKind):
		return nil, errors.New("a list or map cannot be part of a key; pick one item, or use join()")
	}
	return &typedTree{checked.NativeRep(), columns, t}, nil
}

func firstIssue(issues *cel.Issues) error {
	return errors.New(strings.TrimSuffix(issues.Errors()[0].Message, " (in container '')"))
}
