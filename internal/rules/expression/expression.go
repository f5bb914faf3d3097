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
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"

	"github.com/unstale/unstale/internal/row"
)

const (
	// MaxLength is the most bytes in an expression.
	MaxLength = 2048
	// MaxCost bounds one evaluation. A step costs one, and so do every ten bytes or items that a call reads or makes.
	MaxCost = 100_000
)

// Why an evaluation gave no result. Any other error may quote the row, and so must stay out of logs and status.
var (
	ErrNull    = errors.New("the value is NULL")
	ErrUnknown = errors.New("the row's image lacks a column")
	ErrCost    = fmt.Errorf("the expression costs more than %d", MaxCost)
)

// Expression is compiled CEL whose free names are columns. It is safe for concurrent use.
type Expression struct {
	source     string
	isTest     bool
	isDocument bool
	columns    []string
	program    cel.Program
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(slices.Concat(
		[]cel.EnvOption{cel.OptionalTypes(), cel.EnableIdentifierEscapeSyntax(), ext.Strings(), ext.Encoders(), ext.Bindings()},
		operatorDeclarations(), functionDeclarations())...)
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
	if err := e.Check(nil); err != nil {
		return nil, err
	}
	root := tree.NativeRep().Expr()
	if err := checkConstants(root); err != nil {
		return nil, err
	}
	applySQLSemantics(root, !e.isTest && !e.isDocument)
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if canGrow(root) {
		options = append(options, cel.CostTracking(costBySize{}), cel.CostLimit(MaxCost))
	}
	if e.program, err = env.Program(tree, options...); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Expression) String() string { return e.source }

// Columns names the columns that the expression reads.
func (e *Expression) Columns() []string { return e.columns }

// Check finds type errors, given the table's columns. A column that the table lacks may have any type.
func (e *Expression) Check(t *row.Table) error {
	_, err := e.typed(t)
	return err
}

// typed type-checks the expression, which only Check and Shape need. The program dispatches on values, so it serves every table.
func (e *Expression) typed(t *row.Table) (*ast.AST, error) {
	base, err := environment()
	if err != nil {
		return nil, err
	}
	tree, _, err := parse(base, e.source)
	if err != nil {
		return nil, err
	}
	loosenTypes(tree.NativeRep().Expr())
	variables := make([]cel.EnvOption, len(e.columns))
	for i, name := range e.columns {
		columnType := cel.DynType
		if index := t.Find(name); index >= 0 {
			columnType = kindOf(t.Columns[index]).static
		}
		variables[i] = cel.Variable(valueVariable(i), columnType)
	}
	env, err := base.Extend(variables...)
	if err != nil {
		return nil, err
	}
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
	return checked.NativeRep(), nil
}

func firstIssue(issues *cel.Issues) error {
	return errors.New(strings.TrimSuffix(issues.Errors()[0].Message, " (in container '')"))
}

// canGrow says whether the work can be out of proportion to the row. Counting cost is slow, so only then is it counted.
func canGrow(root ast.Expr) (grows bool) {
	visit(root, func(e ast.Expr) {
		grows = grows || e.Kind() == ast.ComprehensionKind ||
			slices.Contains([]string{"replace", "join", "hex", "base64", "base64url", "base64.encode", "strings.quote"}, e.AsCall().FunctionName())
	})
	return grows
}

type costBySize struct{}

func (costBySize) CallCost(_, _ string, args []ref.Val, result ref.Val) *uint64 {
	total := sizeOf(result)
	for _, arg := range args {
		total += sizeOf(arg)
	}
	return new(uint64(1 + total/10))
}

func sizeOf(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v)
	case interface{ Size() ref.Val }:
		size, _ := v.Size().(types.Int)
		return int(size)
	}
	return 0
}
