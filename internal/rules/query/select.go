package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/unstale/unstale/internal/row"
)

// resolver turns a statement into occurrences and blocks. It goes on after an error, so that the types of the parameters are known
// even for a query that no longer fits.
type resolver struct {
	*Query

	// find is nil if no definitions are at hand.
	find        func(row.TableName) *row.Table
	occurrences []*occurrence
	selects     int
	// parameters holds the columns with which each is compared for equality.
	parameters map[string][]*column
	// result has the names of the columns that the query returns.
	result []string
	// unlike holds the equalities that are no path, because of the types or collations of their columns.
	unlike   [][2]*column
	warnings []string
	err      error
}

func (q *Query) resolve(find func(row.TableName) *row.Table) *resolver {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := &resolver{Query: q, find: find, parameters: map[string][]*column{}}
	for _, c := range r.relation(q.statement, nil, &block{}, true).columns {
		c.markRead()
		r.result = append(r.result, c.name)
	}
	return r
}

func (r *resolver) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *resolver) warn(warning string) {
	if !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

func (r *resolver) relation(node ast.Node, outer *scope, in *block, pushable bool) *relation {
	result := &relation{block: in}
	r.addBranches(result, node, outer, pushable, false)
	return result
}

// addBranches takes a SELECT, or several that are joined by UNION and its like. With distinct, whole rows are compared.
func (r *resolver) addBranches(to *relation, node ast.Node, outer *scope, pushable, distinct bool) {
	first := len(to.branches)
	switch node := node.(type) {
	case *ast.SubqueryExpr:
		r.addBranches(to, node.Query, outer, pushable, distinct)
	case *ast.SelectStmt:
		r.addSelect(to, node, outer, pushable, distinct)
	case *ast.SetOprStmt:
		outer = withCTEs(node.With, outer)
		r.addBranches(to, node.SelectList, outer, pushable && node.Limit == nil, distinct)
		r.orderResult(to, first, node.OrderBy)
	case *ast.SetOprSelectList:
		outer = withCTEs(node.With, outer)
		for _, part := range node.Selects {
			r.addBranches(to, part, outer, pushable && node.Limit == nil, distinct || slices.ContainsFunc(node.Selects, comparesRows))
		}
		r.orderResult(to, first, node.OrderBy)
	default:
		r.fail(errors.New("it holds a statement that is no SELECT; write a SELECT in its place"))
	}
}

func comparesRows(node ast.Node) bool {
	var operator *ast.SetOprType
	switch node := node.(type) {
	case *ast.SelectStmt:
		operator = node.AfterSetOperator
	case *ast.SetOprSelectList:
		operator = node.AfterSetOperator
	}
	return operator != nil && *operator != ast.UnionAll
}

// orderResult takes an ORDER BY after parentheses or a UNION. It has the names of the first SELECT, which on MariaDB include the
// columns that are not selected.
func (r *resolver) orderResult(of *relation, first int, order *ast.OrderByClause) {
	if order != nil && first < len(of.branches) {
		markRead(of.columns)
		order.Accept(&walker{resolver: r, scope: of.branches[first].scope, block: of.block})
	}
}

func (r *resolver) addSelect(to *relation, node *ast.SelectStmt, outer *scope, pushable, distinct bool) {
	if !r.admit(node) {
		return
	}
	// An aggregate has a result even if it has no rows, so the facts of the rows need not hold for a subquery in its select list.
	result := &block{parent: to.block, of: to, branch: len(to.branches)}
	rows := &block{parent: result}
	s := &scope{outer: withCTEs(node.With, outer)}
	if node.From != nil {
		s.tables = r.from(node.From.TableRefs, s.outer, tables{}, rows)
	}
	r.require(node.Where, s, rows)

	w := &walker{resolver: r, scope: s, block: result}
	fields, unknown := w.selectList(node.Fields)
	if w.scope = (&scope{tables: s.tables, outer: s.outer, aliases: fields}); distinct || node.Distinct {
		for _, f := range fields {
			f.source.markRead()
		}
	}
	groups := w.groups(node.GroupBy)
	w.rest(node)

	rollsUp := node.GroupBy != nil && node.GroupBy.Rollup
	if !rollsUp && (node.GroupBy != nil || !w.aggregates) {
		result.requires = rows
	}
	to.add(branch{result, w.scope, pushable && node.Limit == nil && !w.windows && !rollsUp}, fields, func(c *column) bool {
		return (node.GroupBy != nil || w.aggregates) && !determines(groups, c)
	})
	if to.unknown = to.unknown || unknown; !to.unknown && len(fields) != len(to.columns) {
		r.fail(errors.New("the SELECTs of a UNION have different numbers of columns; give them the same"))
	}
}

func (r *resolver) admit(node *ast.SelectStmt) bool {
	switch r.selects++; {
	case r.selects > maxSelects:
		r.fail(fmt.Errorf("it has over %d SELECTs, with a CTE counted for each use; split it over several rules with the same keys", maxSelects))
	case node.Kind != ast.SelectStmtKindSelect:
		r.fail(errors.New("it uses TABLE or VALUES as a statement; write a SELECT in its place"))
	case node.SelectIntoOpt != nil:
		r.fail(errors.New("it has INTO, and so returns nothing; remove INTO"))
	default:
		return true
	}
	return false
}

func (r *relation) add(b branch, fields []field, detached func(*column) bool) {
	if len(r.branches) == 0 {
		for _, f := range fields {
			r.columns = append(r.columns, &column{name: f.name, relation: r})
		}
	}
	r.branches = append(r.branches, b)
	for i, c := range r.columns {
		var source *column
		if i < len(fields) {
			source = fields[i].source
		}
		c.sources, c.detached = append(c.sources, source), c.detached || source == nil || detached(source)
		if c.read {
			source.markRead()
		}
	}
}

// determines says that all rows of a group have the same value in c.
func determines(groups []*column, c *column) bool {
	if slices.Contains(groups, c) {
		return true
	}
	o := c.occurrence
	return o != nil && len(o.table.PrimaryKey) > 0 &&
		!slices.ContainsFunc(o.table.PrimaryKey, func(index int) bool { return !slices.Contains(groups, o.columns[index]) })
}

// selectList leaves a plain column unread, since the query around it may never use it.
func (w *walker) selectList(list *ast.FieldList) (fields []field, unknown bool) {
	for _, f := range list.Fields {
		if f.WildCard != nil {
			among := w.scope.tables
			if f.WildCard.Table.O != "" {
				if among = among.qualified(f.WildCard.Schema.O, f.WildCard.Table.O); among.items == nil {
					w.fail(fmt.Errorf("%q is no table of its SELECT; correct the name before .*", f.WildCard.Table.O))
				}
			}
			for _, c := range visible(among.columns) {
				fields = append(fields, field{c.name, c})
			}
			unknown = unknown || among.unknown()
			continue
		}
		next := field{f.AsName.O, w.plain(f.Expr)}
		if name, ok := bare(f.Expr).(*ast.ColumnNameExpr); ok {
			next.name = cmp.Or(next.name, name.Name.Name.O)
		}
		if next.source == nil {
			w.earlier = fields
			f.Expr.Accept(w)
		}
		next.name = cmp.Or(next.name, f.Text())
		fields = append(fields, next)
	}
	w.earlier = nil
	return fields, unknown
}

// groups returns the plain columns of a GROUP BY.
func (w *walker) groups(by *ast.GroupByClause) (columns []*column) {
	if by == nil {
		return nil
	}
	by.Accept(w)
	for _, item := range by.Items {
		if c := w.plain(item.Expr); c != nil {
			columns = append(columns, c)
		}
	}
	return columns
}

func (w *walker) rest(node *ast.SelectStmt) {
	if node.Having != nil {
		node.Having.Accept(w)
	}
	for i := range node.WindowSpecs {
		node.WindowSpecs[i].Accept(w)
	}
	if node.OrderBy != nil {
		node.OrderBy.Accept(w)
	}
}
