package expression

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// token finds what a brace or a keyword can hide in: strings, quoted names and words. It finds braces too.
var token = regexp.MustCompile(`(?s)[bB]?[rR](?:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')` +
	`|[bB]?(?:"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')` +
	"|\\.?(?:`[^`]*`)+" + `|\.?[\pL\pM\pN_$]+|[{}]`)

// needsAlias finds the words that MySQL takes for a column's name and CEL does not.
var needsAlias = regexp.MustCompile(`^(?:as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while` +
	`|(?:\w*[^\w.'"{}][^'"]*))$`)

// End returns the offset of the brace that closes the expression with which text starts, or -1.
func End(text string) int {
	depth := 0
	for at := 0; ; {
		span := token.FindStringIndex(text[at:])
		if span == nil {
			return -1
		}
		switch text[at+span[0]] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return at + span[0]
			}
		}
		at += span[1]
	}
}

// Unquote returns the name in a pair of backticks.
func Unquote(word string) (name string, quoted bool) {
	if !strings.HasPrefix(word, "`") || token.FindString(word) != word {
		return word, false
	}
	return strings.ReplaceAll(word[1:len(word)-1], "``", "`"), true
}

// A column has three variables, whose names no expression in a policy can write: its typed value, its text, and a view of its bytes.
const textSuffix, viewSuffix = "text", "view"

func valueVariable(column int) string { return "@" + strconv.Itoa(column) }

func columnOf(e ast.Expr) (column int, ok bool) {
	number, marked := strings.CutPrefix(e.AsIdent(), "@")
	if !marked {
		return 0, false
	}
	column, err := strconv.Atoi(number)
	return column, err == nil
}

func isColumn(e ast.Expr) bool {
	_, ok := columnOf(e)
	return ok
}

// parse returns the tree with each column replaced by its value variable, and the columns' names.
func parse(env *cel.Env, source string) (*cel.Ast, []string, error) {
	aliased := map[string]string{}
	source = token.ReplaceAllStringFunc(source, func(word string) string {
		name, quoted := Unquote(word)
		if !quoted && !needsAlias.MatchString(word) {
			return word
		}
		alias := "__column" + strconv.Itoa(len(aliased))
		aliased[alias] = name
		return alias
	})
	tree, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, nil, firstIssue(issues)
	}
	root := tree.NativeRep().Expr()
	if countNodes(root) > maxNodes {
		return nil, nil, errTooManyNodes
	}

	var locals, columns []string
	visit(root, func(e ast.Expr) {
		if loop := e.AsComprehension(); e.Kind() == ast.ComprehensionKind {
			locals = append(locals, loop.IterVar(), loop.AccuVar())
		}
		// In base64.encode(x), base64 is no column.
		if call := e.AsCall(); call.IsMemberFunction() {
			if qualified := call.Target().AsIdent() + "." + call.FunctionName(); env.HasFunction(qualified) {
				e.SetKindCase(factory.NewCall(0, qualified, call.Args()...))
			}
		}
	})
	visit(root, func(e ast.Expr) {
		name := e.AsIdent()
		if e.Kind() != ast.IdentKind || slices.Contains(locals, name) {
			return
		}
		if original, ok := aliased[name]; ok {
			name = original
		}
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
		e.SetKindCase(factory.NewIdent(0, valueVariable(slices.Index(columns, name))))
	})
	// A column that is looked into holds JSON, whatever its type: MariaDB's JSON is LONGTEXT.
	visit(root, func(e ast.Expr) {
		if container := containerIn(e); container != nil && isColumn(container) {
			wrap(container, "json")
		}
	})
	renumber(root)
	return tree, columns, nil
}

// containerIn returns the list or map that e looks into, or nil.
func containerIn(e ast.Expr) ast.Expr {
	switch e.Kind() {
	case ast.SelectKind:
		return e.AsSelect().Operand()
	case ast.ComprehensionKind:
		return e.AsComprehension().IterRange()
	}
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return call.Args()[0]
	case operators.In:
		return call.Args()[1]
	}
	return nil
}

// loosenTypes tells the type checker what our operators allow: any two numbers go together, and anything may be NULL.
func loosenTypes(root ast.Expr) {
	visit(root, func(e ast.Expr) {
		switch e.AsLiteral().(type) {
		case types.Uint, types.Double:
			e.SetKindCase(factory.NewLiteral(0, types.IntZero))
		case types.Null:
			wrap(e, "dyn")
		}
		if call := e.AsCall(); call.FunctionName() == "uint" || call.FunctionName() == "double" {
			wrap(e, "int")
			wrap(e, operators.Negate) // so that its shape is a number's, not an integer's
		}
	})
	renumber(root)
}

// seesNull lists the functions that deal with a NULL operand themselves. Any other gives NULL for it, as in SQL.
var seesNull = []string{
	operators.Equals, operators.NotEquals, operators.In, operators.Conditional, operators.LogicalAnd, operators.LogicalOr,
	operators.NotStrictlyFalse, operators.Index, operators.OptIndex, operators.OptSelect,
	"coalesce", "json", "dyn", "or", "orValue", "hasValue", "value", "optional.of", "optional.ofNonZeroValue",
}

// applySQLSemantics rewrites a tree for evaluation.
func applySQLSemantics(root ast.Expr, givesText bool) {
	if givesText {
		preferText(root)
	}
	visit(root, func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			wrap(e.AsComprehension().IterRange(), notNull)
		}
		if e.Kind() != ast.CallKind {
			return
		}
		call := e.AsCall()
		name, operands := call.FunctionName(), call.Args()
		switch {
		case call.IsMemberFunction():
			operands = append([]ast.Expr{call.Target()}, operands...)
		case name == "json" && isColumn(operands[0]):
			operands[0].SetKindCase(factory.NewIdent(0, operands[0].AsIdent()+viewSuffix))
		case takesText(name):
			preferText(operands[0])
		}
		if name == operators.Conditional {
			wrap(operands[0], notNull)
		}
		for _, operand := range operands {
			if operand.Kind() != ast.LiteralKind && !slices.Contains(seesNull, name) {
				wrap(operand, notNull)
			}
		}
		if _, ours := ownOperators[name]; ours && call.IsMemberFunction() == (name == "or" || name == "orValue") {
			e.SetKindCase(factory.NewCall(0, ownPrefix+name, operands...))
		}
	})
	renumber(root)
}

// preferText is for a place where text is wanted. A column that is passed there unchanged keeps the text that SELECT gives it,
// such as 007 under ZEROFILL.
func preferText(e ast.Expr) {
	if isColumn(e) {
		e.SetKindCase(factory.NewIdent(0, e.AsIdent()+textSuffix))
	}
	for _, choice := range choicesOf(e) {
		preferText(choice)
	}
}

// choicesOf returns the operands of which e gives one unchanged.
func choicesOf(e ast.Expr) []ast.Expr {
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Conditional:
		return call.Args()[1:]
	case "coalesce":
		return call.Args()
	}
	return nil
}

var factory = ast.NewExprFactory()

// visit calls f for every node, children first.
func visit(root ast.Expr, f func(ast.Expr)) { ast.PostOrderVisit(root, ast.NewExprVisitor(f)) }

// wrap turns e into function(e).
func wrap(e ast.Expr, function string) {
	inner := factory.NewUnspecifiedExpr(e.ID())
	inner.SetKindCase(e)
	e.SetKindCase(factory.NewCall(0, function, inner))
}

func renumber(root ast.Expr) {
	var last int64
	root.RenumberIDs(func(int64) int64 { last++; return last })
}
