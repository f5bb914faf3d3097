// Package value turns rows into the content of a key, and tells whether cached content says the same. It reaches no server.
package value

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
)

// Value says what a key holds. It is immutable and safe for concurrent use.
type Value struct {
	Spec v1alpha1.Value
	// Query is nil unless the content comes from one.
	Query *Query

	expression, test *expression.Expression
}

// Compile makes every check that needs no table.
func Compile(spec v1alpha1.Value) (*Value, error) {
	v := &Value{Spec: spec}
	computed := spec.Expression != "" || spec.Query != ""
	switch {
	case spec.Expression != "" && spec.Query != "":
		return nil, errors.New("give at most one of expression and query")
	case computed && len(spec.Columns)+len(spec.Rename) > 0:
		return nil, errors.New("an expression or a query chooses and names its own members; remove columns and rename")
	case spec.List && (spec.Query == "" || spec.Format == v1alpha1.FormatHash || spec.Format == v1alpha1.FormatText):
		return nil, errors.New("list needs a query, and the format JSON")
	case spec.Format == v1alpha1.FormatText && !computed && len(spec.Columns) != 1:
		return nil, errors.New("the format Text needs exactly one of columns, an expression or a query")
	}
	var err error
	if spec.Test != "" {
		if v.test, err = expression.CompileTest(spec.Test); err != nil {
			return nil, fmt.Errorf("test: %w", err)
		}
	}
	switch {
	case spec.Query != "":
		v.Query, err = parseQuery(spec.Query)
	case spec.Expression != "" && spec.Format == v1alpha1.FormatText:
		v.expression, err = expression.CompileText(spec.Expression)
	case spec.Expression != "":
		v.expression, err = expression.CompileDocument(spec.Expression)
	}
	return v, err
}

// Weight is that of the value's expressions.
func (v *Value) Weight() (weight int) {
	for _, e := range []*expression.Expression{v.expression, v.test} {
		if e != nil {
			weight += e.Weight()
		}
	}
	return weight
}

// WholeRow says that the value holds every column, whichever the table has.
func (v *Value) WholeRow() bool {
	return v.Query == nil && v.expression == nil && len(v.Spec.Columns) == 0
}

// Mentions lists the columns that the policy names for the value.
func (v *Value) Mentions() []string {
	names := slices.Concat(v.Spec.Columns, slices.Sorted(maps.Keys(v.Spec.Rename)))
	if v.expression != nil {
		names = append(names, v.expression.Columns()...)
	}
	if v.test != nil {
		names = append(names, slices.DeleteFunc(slices.Clone(v.test.Columns()), func(name string) bool { return name == cachedName })...)
	}
	if v.Query != nil {
		names = append(names, v.Query.Columns...)
	}
	return names
}

// Columns lists the columns of the table that the value reads, whether or not it has them.
func (v *Value) Columns(table *row.Table) []string {
	if v.WholeRow() {
		return append(table.Names(), v.Mentions()...)
	}
	return v.Mentions()
}

// Check finds what does not fit a table that has all of Mentions.
func (v *Value) Check(table *row.Table) error {
	if v.test != nil {
		if err := v.test.Check(withCached(table)); err != nil {
			return fmt.Errorf("test: %w", err)
		}
	}
	if v.expression != nil {
		return v.expression.Check(table)
	}
	if v.Query != nil {
		return nil
	}
	seen := map[string]bool{}
	for _, m := range v.members(table) {
		if seen[m.name] {
			return fmt.Errorf("two columns would be stored as %q; correct columns or rename", m.name)
		}
		seen[m.name] = true
	}
	return nil
}

// member is a column under the name that it is stored by.
type member struct {
	name   string
	column int
}

func (v *Value) members(table *row.Table) (members []member) {
	columns := v.Spec.Columns
	if v.WholeRow() {
		columns = table.Names()
	}
	for _, column := range columns {
		m := member{column, table.Find(column)}
		for from, to := range v.Spec.Rename {
			if strings.EqualFold(from, column) {
				m.name = to
			}
		}
		members = append(members, m)
	}
	return members
}
