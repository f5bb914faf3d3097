package query

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
)

// require takes a WHERE or an ON. Only what its ANDs join becomes a fact of the block.
func (r *resolver) require(condition ast.ExprNode, s *scope, in *block) {
	if condition == nil {
		return
	}
	if both, ok := bare(condition).(*ast.BinaryOperationExpr); ok && both.Op == opcode.LogicAnd {
		r.require(both.L, s, in)
		r.require(both.R, s, in)
		return
	}
	w := &walker{resolver: r, scope: s, block: in}
	if !w.requireSubquery(bare(condition)) {
		condition.Accept(w)
		w.requireEqualities(bare(condition))
		w.requireConstants(bare(condition))
	}
}

// requireSubquery takes a condition that holds only if a subquery has some row.
func (w *walker) requireSubquery(condition ast.ExprNode) (taken bool) {
	switch node := condition.(type) {
	case *ast.ExistsSubqueryExpr:
		if taken = !node.Not; taken {
			w.block.exists = append(w.block.exists, w.subquery(node.Sel, false))
		}
	case *ast.PatternInExpr:
		if taken = !node.Not && node.Sel != nil; taken {
			w.requireAmong(node.Expr, node.Sel, true)
		}
	case *ast.CompareSubqueryExpr:
		if taken = !node.All && node.Op == opcode.EQ; taken {
			w.requireAmong(node.L, node.R, true)
		}
	case *ast.BinaryOperationExpr:
		left, right := bare(node.L), bare(node.R)
		if _, ok := left.(*ast.SubqueryExpr); ok {
			left, right = right, left
		}
		if _, ok := right.(*ast.SubqueryExpr); ok && node.Op == opcode.EQ {
			w.requireAmong(left, right, false) // a second row of any value turns the result into an error
			return true
		}
	}
	return taken
}

func (w *walker) requireAmong(left, subquery ast.ExprNode, pushable bool) {
	left.Accept(w)
	result, lefts := w.subquery(subquery, pushable), operands(left)
	markRead(result.columns)
	w.block.exists = append(w.block.exists, result)
	for i := 0; len(lefts) == len(result.columns) && i < len(lefts); i++ {
		if name, ok := w.parameter(lefts[i]); ok {
			w.parameters[name] = append(w.parameters[name], result.columns[i])
			w.block.bindings = append(w.block.bindings, binding{result.columns[i], name})
		} else if c := w.plain(lefts[i]); c != nil {
			w.equate(c, result.columns[i], w.block)
		}
	}
}

func (w *walker) requireEqualities(condition ast.ExprNode) {
	var left, right ast.ExprNode
	if node, ok := condition.(*ast.BinaryOperationExpr); ok && node.Op == opcode.EQ {
		left, right = node.L, node.R
	} else if node, ok := condition.(*ast.PatternInExpr); ok && !node.Not && len(node.List) == 1 {
		left, right = node.Expr, node.List[0]
	}
	for a, b := range pairs(left, right) {
		if c, name, ok := w.comparison(a, b); ok {
			w.block.bindings = append(w.block.bindings, binding{c, name})
		} else if a, b := w.plain(a), w.plain(b); a != nil && b != nil {
			w.equate(a, b, w.block)
		}
	}
}

func (r *resolver) equate(a, b *column, in *block) {
	a.markRead()
	b.markRead()
	switch pair := [2]*column{a, b}; {
	case a.family() != "" && a.family() == b.family():
		in.equalities = append(in.equalities, pair)
	case !slices.ContainsFunc(pair[:], func(c *column) bool { return c.occurrence == nil }):
		r.unlike = append(r.unlike, pair)
	}
}

// comparisons has the operator for a column on the left of a constant, and that for one on its right.
var comparisons = map[opcode.Op][2]operator{
	opcode.EQ: {among, among}, opcode.NE: {notAmong, notAmong},
	opcode.LT: {less, greater}, opcode.GT: {greater, less}, opcode.LE: {atMost, atLeast}, opcode.GE: {atLeast, atMost},
}

func (w *walker) requireConstants(condition ast.ExprNode) {
	zero := ast.NewValueExpr(0, "", "")
	switch node := condition.(type) {
	case *ast.BinaryOperationExpr:
		if operators, ok := comparisons[node.Op]; ok {
			w.requireConstant(node.L, operators[0], node.R)
			w.requireConstant(node.R, operators[1], node.L)
		}
	case *ast.PatternInExpr:
		if node.Sel == nil {
			w.requireConstant(node.Expr, either(node.Not, notAmong, among), node.List...)
		}
	case *ast.BetweenExpr:
		// The three operands are compared under one type, so a bound of another kind changes how the other is compared.
		if low, high := w.constant(node.Left), w.constant(node.Right); !node.Not && low.isNumber() && high.isNumber() {
			w.requireConstant(node.Expr, atLeast, node.Left)
			w.requireConstant(node.Expr, atMost, node.Right)
		}
	case *ast.IsNullExpr:
		w.requireConstant(node.Expr, either(node.Not, notNull, isNull))
	case *ast.IsTruthExpr:
		if !node.Not {
			w.requireConstant(node.Expr, either(node.True != 0, notAmong, among), zero)
		}
	case *ast.UnaryOperationExpr:
		if node.Op == opcode.Not || node.Op == opcode.Not2 {
			w.requireConstant(node.V, among, zero)
		}
	case *ast.ColumnNameExpr:
		w.requireConstant(node, notAmong, zero)
	}
}

func (w *walker) requireConstant(operand ast.ExprNode, op operator, values ...ast.ExprNode) {
	c := condition{column: w.plain(operand), operator: op}
	// An outer join gives NULL for a row that is absent, and so any row that is present matters.
	if c.column == nil || op == isNull && (c.column.occurrence == nil || c.column.occurrence.block != w.block) {
		return
	}
	for _, value := range values {
		constant := w.constant(value)
		if constant == nil {
			return
		}
		c.constants = append(c.constants, constant)
	}
	w.block.conditions = append(w.block.conditions, c)
}

func either(first bool, a, b operator) operator {
	if first {
		return a
	}
	return b
}
