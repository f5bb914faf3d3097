package expression

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

const (
	// MinWeight is the least Weight of an expression.
	MinWeight = 32
	// MaxRegexpWeight bounds the RegexpWeight of one regular expression.
	MaxRegexpWeight = 100_000

	// maxNodes is more than MaxLength bytes can give, unless a macro repeats them.
	maxNodes = 2 * MaxLength
	// maxLoopDepth is the most loops that may each be in the next, or give it its list.
	maxLoopDepth = 16
	// maxGenerics is the most generic operations whose types are followed through an expression.
	maxGenerics = 8
)

var errTooManyNodes = errors.New("each optMap and optFlatMap repeats all that stands before it, and this is too much; name a part with cel.bind")

// boundedMacros replaces the macros that copy their target, and so double an expression while it is parsed.
func boundedMacros(env *cel.Env) (*cel.Env, error) {
	var bounded []cel.Macro
	for _, macro := range env.Macros() {
		if name := macro.Function(); name == "optMap" || name == "optFlatMap" {
			bounded = append(bounded, cel.ReceiverMacro(name, macro.ArgCount(), func(f cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
				if countNodes(target) > maxNodes/2 {
					return nil, f.NewError(target.ID(), errTooManyNodes.Error())
				}
				return macro.Expander()(f, target, args)
			}))
		}
	}
	return cel.Macros(bounded...)(env)
}

func countNodes(root ast.Expr) (count int) {
	visit(root, func(ast.Expr) { count++ })
	return count
}

// weigh refuses a tree that is past a limit, and else gives its weight.
func weigh(root ast.Expr, length int) (weight int, err error) {
	// The type checker's work grows with the square of the nodes.
	nodes := countNodes(root)
	weight = max(MinWeight, length, 6*nodes+nodes*nodes/64)
	if loopDepth(ast.NavigateExpr(ast.NewAST(root, nil), root)) > maxLoopDepth {
		return 0, fmt.Errorf("it chains or nests more than %d loops such as map and filter; join some into one", maxLoopDepth)
	}
	visit(root, func(e ast.Expr) {
		if args := e.AsCall().Args(); e.AsCall().FunctionName() == overloads.Matches && len(args) > 0 && err == nil {
			expr := textIn(args[len(args)-1].AsLiteral())
			weight, err = weight+RegexpWeight(expr), CheckRegexp(expr)
		}
	})
	return weight, err
}

func loopDepth(e ast.NavigableExpr) (depth int) {
	for _, child := range e.Children() {
		depth = max(depth, loopDepth(child))
	}
	if e.Kind() == ast.ComprehensionKind && !isBinding(e.AsComprehension()) {
		depth++
	}
	return depth
}

// isBinding recognises cel.bind, which is a loop that never runs.
func isBinding(loop ast.ComprehensionExpr) bool {
	return loop.LoopCondition().AsLiteral() == types.False
}

// CheckRegexp refuses a regular expression that would take too much memory.
func CheckRegexp(expr string) error {
	if weight := RegexpWeight(expr); weight > MaxRegexpWeight {
		return fmt.Errorf("the regular expression has %d parts once its repeats are written out, and the limit is %d; use + or * for a large count", weight, MaxRegexpWeight)
	}
	return nil
}

// RegexpWeight counts the parts of a regular expression, with its repeats written out. It is 0 for an invalid one.
func RegexpWeight(expr string) int {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return 0
	}
	return partsOf(tree)
}

func partsOf(r *syntax.Regexp) int {
	const rangesPerPart = 32
	parts := 1 + len(r.Rune)/rangesPerPart
	if r.Op == syntax.OpLiteral {
		parts = len(r.Rune)
	}
	for _, sub := range r.Sub {
		parts += partsOf(sub) * max(1, r.Min, r.Max)
	}
	return parts
}

// boundTypes keeps types small, since the checker writes each out at every step. A map whose key is a map doubles the size of a
// type, and any generic operation can deepen it. What the checker is not told is still checked on each row.
func boundTypes(root ast.Expr) {
	var generics []ast.Expr
	visit(root, func(e ast.Expr) {
		for _, entry := range e.AsMap().Entries() {
			if key := entry.AsMapEntry().Key(); !isScalar(key) {
				wrap(key, "dyn")
			}
		}
		if e != root && isGeneric(e) {
			generics = append(generics, e)
		}
	})
	if len(generics) > maxGenerics {
		for _, e := range generics {
			wrap(e, "dyn")
		}
	}
}

// genericFunctions can give a type that holds their argument's, or bind a type variable to one.
var genericFunctions = []string{
	operators.Index, operators.OptIndex, "type", "optional.of", "optional.ofNonZeroValue", "optional.none", "optional.unwrap", "unwrapOpt",
	"or", "orValue", "value", "first", "last",
}

func isGeneric(e ast.Expr) bool {
	isEmpty := e.Kind() == ast.ListKind && e.AsList().Size() == 0 || e.Kind() == ast.MapKind && e.AsMap().Size() == 0
	return isEmpty || !isFlat(e) || slices.Contains(genericFunctions, e.AsCall().FunctionName())
}

// isFlat is false for a list or map that holds more than literals and columns.
func isFlat(e ast.Expr) bool {
	return !slices.ContainsFunc(e.AsList().Elements(), func(item ast.Expr) bool { return !isScalar(item) }) &&
		!slices.ContainsFunc(e.AsMap().Entries(), func(entry ast.EntryExpr) bool {
			return !isScalar(entry.AsMapEntry().Key()) || !isScalar(entry.AsMapEntry().Value())
		})
}

func isScalar(e ast.Expr) bool { return isColumn(e) || e.Kind() == ast.LiteralKind }
