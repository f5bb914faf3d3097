package query

import (
	"errors"
	"fmt"
	"iter"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver" // despite its name, the parser's only values that need no TiDB server
)

// walker marks the columns that an expression reads, and resolves its subqueries.
type walker struct {
	*resolver

	scope *scope
	block *block
	// earlier holds the fields of the select list that a subquery in it can see.
	earlier []field
	// aggregates and windows say that such a function was met, outside any subquery.
	aggregates, windows bool
	// own and foreign count the columns that were met, of this SELECT and of those around it.
	own, foreign int
}

func (w *walker) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	switch node := node.(type) {
	case *ast.ColumnName:
		w.readName(node)
	case *ast.PositionExpr:
		w.plain(node).markRead()
	case *ast.DefaultExpr:
		w.fail(errors.New("DEFAULT() changes with a table's definition, not with its rows; write the value in its place"))
	case *ast.VariableExpr:
		w.fail(fmt.Errorf("it uses the variable %.80q, which the binlog does not show; write its value, or a #{parameter}", node.Name))
	case *ast.FuncCallExpr:
		w.judgeCall(node)
	case *ast.WindowFuncExpr:
		w.windows = true
	case *ast.MatchAgainst:
		w.match(node)
	case *ast.AggregateFuncExpr:
		w.aggregate(node)
		return node, true
	case *ast.ExistsSubqueryExpr:
		w.subquery(node.Sel, false)
		return node, true
	case *ast.SubqueryExpr:
		markRead(w.subquery(node, false).columns)
		return node, true
	case *driver.ParamMarkerExpr:
		if name, ok := w.parameter(node); ok {
			w.parameters[name] = append(w.parameters[name], nil...)
		} else {
			w.fail(errors.New("it has a ? with no name; write #{name} in its place, with the name that the keys use"))
		}
	case *driver.ValueExpr:
		markRead(w.quotedName(node))
	case ast.ExprNode:
		w.noteComparisons(node)
	}
	return node, false
}

func (w *walker) Leave(node ast.Node) (ast.Node, bool) { return node, true }

func (w *walker) readName(name *ast.ColumnName) {
	found, in, err := w.scope.find(name)
	w.fail(err)
	if markRead(found); in == w.scope {
		w.own++
	} else {
		w.foreign++
	}
}

// quotedName returns the columns that a string in double quotes means under ANSI_QUOTES.
func (w *walker) quotedName(value *driver.ValueExpr) (found []*column) {
	if value.Kind() == driver.KindString && w.text.doubleQuoted[value.GetString()] {
		found, _, _ = w.scope.find(&ast.ColumnName{Name: ast.NewCIStr(value.GetString())})
	}
	return found
}

func (w *walker) subquery(node ast.Node, pushable bool) *relation {
	outer := w.scope
	if w.earlier != nil {
		outer = &scope{tables: outer.tables, outer: outer.outer, aliases: w.earlier}
	}
	return w.relation(node, outer, w.block, pushable)
}

func (w *walker) aggregate(node *ast.AggregateFuncExpr) {
	own, foreign := w.own, w.foreign
	for _, argument := range node.Args {
		argument.Accept(w)
	}
	if w.aggregates = true; w.own == own && w.foreign > foreign {
		w.fail(fmt.Errorf("%s() in a subquery reads only columns of the query around it; move it to that query", node.F))
	}
	if node.Order != nil {
		node.Order.Accept(w)
	}
}

// match adds an occurrence that no condition binds, since the relevance of a row depends on the words of all others.
func (w *walker) match(node *ast.MatchAgainst) {
	for _, name := range node.ColumnNames {
		found, _, _ := w.scope.find(name)
		for _, c := range found {
			origins, _ := c.origins()
			for _, origin := range origins {
				of := origin.occurrence.name
				whole := w.table(&ast.TableName{Schema: ast.NewCIStr(of.Database), Name: ast.NewCIStr(of.Name)}, "MATCH", nil, &block{})
				markRead(named(whole.columns, origin.name))
			}
		}
	}
}

// noteComparisons gives parameters their types, wherever they are compared.
func (w *walker) noteComparisons(node ast.ExprNode) {
	var left ast.ExprNode
	var rights []ast.ExprNode
	switch node := node.(type) {
	case *ast.BinaryOperationExpr:
		if node.Op == opcode.EQ || node.Op == opcode.NullEQ {
			left, rights = node.L, []ast.ExprNode{node.R}
		}
	case *ast.PatternInExpr:
		left, rights = node.Expr, node.List
	}
	for _, right := range rights {
		for a, b := range pairs(left, right) {
			if c, name, ok := w.comparison(a, b); ok {
				w.parameters[name] = append(w.parameters[name], c)
			}
		}
	}
}

// comparison says whether one operand is a column and the other a parameter.
func (w *walker) comparison(a, b ast.ExprNode) (c *column, parameter string, ok bool) {
	if _, ok := w.parameter(a); ok {
		a, b = b, a
	}
	c = w.plain(a)
	parameter, ok = w.parameter(b)
	return c, parameter, ok && c != nil
}

func (w *walker) parameter(node ast.ExprNode) (name string, ok bool) {
	if marker, isMarker := bare(node).(*driver.ParamMarkerExpr); isMarker {
		name, ok = w.text.names[marker.Offset]
	}
	return name, ok
}

// plain returns the column that an expression is, or nil. It does not mark it as read.
func (w *walker) plain(node ast.ExprNode) *column {
	switch node := bare(node).(type) {
	case *ast.ColumnNameExpr:
		if found, _, _ := w.scope.find(node.Name); len(found) == 1 {
			return found[0]
		}
	case *ast.PositionExpr:
		if 0 < node.N && node.N <= len(w.scope.aliases) {
			return w.scope.aliases[node.N-1].source
		}
	}
	return nil
}

// bare takes off parentheses.
func bare(node ast.ExprNode) ast.ExprNode {
	if inner, ok := node.(*ast.ParenthesesExpr); ok {
		return bare(inner.Expr)
	}
	return node
}

// operands are the parts of (a, b), or else the expression alone.
func operands(node ast.ExprNode) []ast.ExprNode {
	if tuple, ok := bare(node).(*ast.RowExpr); ok {
		return tuple.Values
	}
	return []ast.ExprNode{node}
}

// pairs gives what an equality compares.
func pairs(left, right ast.ExprNode) iter.Seq2[ast.ExprNode, ast.ExprNode] {
	return func(yield func(a, b ast.ExprNode) bool) {
		lefts, rights := operands(left), operands(right)
		for i := range lefts {
			if len(lefts) != len(rights) || !yield(lefts[i], rights[i]) {
				return
			}
		}
	}
}
