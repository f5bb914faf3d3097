package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// tables is a FROM clause, or one side of a join.
type tables struct {
	items []item
	// columns are those that a bare name can mean, in the order of *. A column of USING is there once.
	columns []*column
}

// item is one table of a FROM clause, under the name by which the query knows it.
type item struct {
	database, name string
	columns        []*column
	// unknown says that it may have any other column too.
	unknown bool
}

func (t tables) unknown() bool {
	return slices.ContainsFunc(t.items, func(i item) bool { return i.unknown })
}

func (t tables) with(more tables) tables {
	return tables{slices.Concat(t.items, more.items), slices.Concat(t.columns, more.columns)}
}

// qualified returns the items that a qualifier can mean. An alias in another case counts only if none is in the same.
func (t tables) qualified(database, name string) (found tables) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, i := range t.items {
			if same(i.name, name) && (database == "" || same(i.database, database)) {
				found = found.with(tables{[]item{i}, i.columns})
			}
		}
		if found.items != nil {
			break
		}
	}
	return found
}

// scope is the names that an expression can see.
type scope struct {
	tables

	outer *scope
	// aliases are the names of the select list, where it can be seen.
	aliases []field
	ctes    []*cte
}

// field is one column of a select list. Its source is nil for an expression.
type field struct {
	name   string
	source *column
}

// MissingColumn is the error of a query that names a column which its tables lack.
type MissingColumn struct {
	Name string
	// Known are the names that it could have used.
	Known []string
}

func (m *MissingColumn) Error() string {
	return fmt.Sprintf("no table of the query has the column %q", m.Name)
}

// find returns what a name can mean, and the scope in which it does. There are several columns only where the server chooses
// between an alias and a column, and none if the name is unknown.
func (s *scope) find(name *ast.ColumnName) ([]*column, *scope, error) {
	missing := &MissingColumn{Name: name.OrigColName()}
	for ; s != nil; s = s.outer {
		among := s.tables
		if name.Table.O != "" {
			among = among.qualified(name.Schema.O, name.Table.O)
		}
		found, aliased := named(among.columns, name.Name.O), false
		for _, alias := range s.aliases {
			if name.Table.O != "" || !strings.EqualFold(alias.name, name.Name.O) {
				continue
			}
			if aliased = true; alias.source == nil {
				found = append(found, &column{})
			} else if !slices.Contains(found, alias.source) {
				found = append(found, alias.source)
			}
		}
		switch {
		case len(found) > 1 && !aliased:
			return found, s, fmt.Errorf("several tables of the query have the column %q; put its table's name before it", missing.Name)
		case len(found) > 0:
			return found, s, nil
		case among.unknown():
			return []*column{{}}, s, nil
		}
		for _, c := range among.columns {
			missing.Known = append(missing.Known, c.name)
		}
	}
	return nil, nil, missing
}
