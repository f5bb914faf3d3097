package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/unstale/unstale/internal/row"
)

// systemDatabases change without a row in the binlog.
var systemDatabases = []string{"information_schema", "performance_schema", "sys", "mysql"}

// from takes a table or a join. before holds the tables to its left, which a LATERAL table can see.
func (r *resolver) from(node ast.ResultSetNode, outer *scope, before tables, in *block) tables {
	var found item
	switch node := node.(type) {
	case *ast.Join:
		return r.join(node, outer, before, in)
	case *ast.TableSource:
		if name, ok := node.Source.(*ast.TableName); ok {
			found = r.table(name, node.AsName.O, outer, in)
			break
		}
		if node.Lateral {
			outer = &scope{tables: before, outer: outer}
		}
		found = r.derived(r.relation(node.Source, outer, in, true), node.AsName.O, node.ColumnNames)
	default:
		r.fail(errors.New("its FROM holds something that is no table, join or subquery; use table rules with lookups"))
	}
	return tables{[]item{found}, found.columns}
}

func (r *resolver) derived(result *relation, alias string, names []ast.CIStr) item {
	if !result.unknown && len(names) > 0 && len(names) != len(result.columns) {
		r.fail(fmt.Errorf("%q names %d columns, and its SELECT has %d; give them the same number", alias, len(names), len(result.columns)))
	}
	for i := range min(len(names), len(result.columns)) {
		result.columns[i].name = names[i].O
	}
	return item{name: alias, columns: result.columns, unknown: result.unknown}
}

func (r *resolver) table(node *ast.TableName, alias string, outer *scope, in *block) item {
	alias = cmp.Or(alias, node.Name.O)
	if c := r.findCTE(node, outer); c != nil {
		return r.useCTE(c, alias, in)
	}
	name := row.TableName{Database: r.context.Fold(cmp.Or(node.Schema.O, r.context.Database)), Name: r.context.Fold(node.Name.O)}
	switch {
	case name.Database == "":
		r.fail(fmt.Errorf("no database is named for the table %q; set source.mysql.database, or the rule's database", name.Name))
	case slices.Contains(systemDatabases, strings.ToLower(name.Database)):
		r.fail(fmt.Errorf("%q is the server's own, and the binlog does not show its changes; remove it, and give the keys a TTL", name.String()))
	case len(node.PartitionNames) > 0 || node.TableSample != nil || node.AsOf != nil:
		r.fail(fmt.Errorf("only a part of %q is read, by PARTITION or its like; name the table alone", name.Name))
	case len(r.occurrences) == maxOccurrences:
		r.fail(fmt.Errorf("it names tables over %d times, with a CTE counted for each use; split it over several rules with the same keys", maxOccurrences))
		return item{name: alias, unknown: true}
	}
	o := &occurrence{name: name, alias: alias, block: in}
	r.occurrences = append(r.occurrences, o)
	if r.find != nil {
		o.table = r.find(name)
	}
	if o.table == nil {
		return item{database: name.Database, name: alias, unknown: true}
	}
	for i, c := range o.table.Columns {
		o.columns = append(o.columns, &column{name: c.Name, occurrence: o, index: i})
	}
	return item{database: name.Database, name: alias, columns: o.columns}
}

// join gives the nullable side of an outer join a block of its own, since the join's condition binds only that side.
func (r *resolver) join(node *ast.Join, outer *scope, before tables, in *block) tables {
	if node.Right == nil {
		return r.from(node.Left, outer, before, in)
	}
	leftBlock, rightBlock, on := in, in, in
	switch node.Tp {
	case ast.LeftJoin:
		on = &block{parent: in}
		rightBlock = on
	case ast.RightJoin:
		on = &block{parent: in}
		leftBlock = on
	}
	left := r.from(node.Left, outer, before, leftBlock)
	right := r.from(node.Right, outer, before.with(left), rightBlock)
	if node.On != nil {
		r.require(node.On.Expr, &scope{tables: left.with(right), outer: outer}, on)
	}
	if !node.NaturalJoin && len(node.Using) == 0 {
		return left.with(right)
	}
	if node.Tp == ast.RightJoin {
		left, right = right, left
	}
	return r.using(node, left, right, on)
}

// using equates the columns that two sides have in common. A bare name then means the column of the side whose rows are all kept.
func (r *resolver) using(node *ast.Join, kept, other tables, on *block) tables {
	names := node.Using
	if node.NaturalJoin {
		for _, c := range visible(kept.columns) {
			if len(named(visible(other.columns), c.name)) > 0 {
				names = append(names, &ast.ColumnName{Name: ast.NewCIStr(c.name)})
			}
		}
	}
	var common, hidden []*column
	for _, name := range names {
		a, _, errA := (&scope{tables: kept}).find(name)
		b, _, errB := (&scope{tables: other}).find(name)
		if err := cmp.Or(errA, errB); err != nil {
			r.fail(err)
			continue
		}
		r.equate(a[0], b[0], on)
		common, hidden = append(common, a[0]), append(hidden, b[0])
	}
	joined := kept.with(other)
	joined.columns = slices.DeleteFunc(joined.columns, func(c *column) bool { return slices.Contains(hidden, c) })
	isCommon := func(c *column) bool { return slices.Contains(common, c) }
	joined.columns = slices.Concat(
		slices.DeleteFunc(slices.Clone(joined.columns), func(c *column) bool { return !isCommon(c) }), slices.DeleteFunc(joined.columns, isCommon))
	return joined
}
