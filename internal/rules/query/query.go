// Package query reads the SELECT behind a cached value, and works out how a changed row leads to its parameters.
// A syncer never runs the SELECT.
//
// The work goes through these files in order:
//
//	text.go                           placeholders and comments make way for the parser
//	select.go, from.go, expression.go names become columns, and conditions become facts
//	facts.go                          the facts that hold for a row of one table are gathered
//	graph.go, path.go                 their equalities become a path to the parameters
//	plan.go                           each table gets its watches
package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/unstale/unstale/internal/row"
)

const (
	// MaxLength is the most bytes in a query. The CRD states the same limit.
	MaxLength = 32 << 10
	// maxOccurrences and maxSelects count a CTE once for each use.
	maxOccurrences = 32
	maxSelects     = 256
)

// Context is what a query is read with.
type Context struct {
	// Database holds the tables that are named without one. It may be empty.
	Database string
	// Fold spells the name of a database or a table as the server compares it.
	Fold func(string) string
	// Listed names the parameters whose values are known without any row.
	Listed []string
}

// Query is a SELECT that can be followed. It is safe for concurrent use.
type Query struct {
	// Tables are sorted, and their names are folded.
	Tables []row.TableName
	// Parameters are those that are compared with a column and are not Listed. They are sorted, and in lower case.
	Parameters []string
	// Warnings say how the result can change though no row does, and what to do.
	Warnings []string

	context Context
	text    text
	// mu guards statement, to which the parser's visitors write.
	mu        sync.Mutex
	statement ast.Node
}

// Parse makes every check that needs no definition of a table.
func Parse(sql string, context Context) (*Query, error) {
	if len(sql) > MaxLength {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d; shorten its list of columns to table.*", len(sql), MaxLength)
	}
	q := &Query{context: context}
	var err error
	if q.text, err = readText(sql); err != nil {
		return nil, err
	}
	if q.statement, err = parseSelect(q.text.sql); err != nil {
		return nil, err
	}
	r := q.resolve(nil)
	if r.err != nil {
		return nil, r.err
	}
	if q.Tables, q.Warnings = r.tables(), slices.Concat(q.text.warnings, r.warnings); len(q.Tables) == 0 {
		return nil, errors.New("it reads no table; give the SELECT whose result is cached")
	}
	for _, name := range slices.Sorted(maps.Keys(r.parameters)) {
		switch {
		case slices.ContainsFunc(context.Listed, func(listed string) bool { return strings.EqualFold(listed, name) }):
		case len(r.parameters[name]) == 0:
			return nil, fmt.Errorf("#{%[1]s} is never compared for equality with a column, so no row tells its value; "+
				"write column = #{%[1]s} and move any function to the key, as in #{lower(%[1]s)}, or list its values under each", name)
		default:
			q.Parameters = append(q.Parameters, name)
		}
	}
	return q, nil
}

// TablesOf names the tables of any SELECT that can be parsed, even one that cannot be followed. Its parameters are written ?.
func TablesOf(sql string, context Context) []row.TableName {
	statement, err := parseSelect(sql)
	if err != nil {
		return nil
	}
	return (&Query{context: context, statement: statement}).resolve(nil).tables()
}

func (r *resolver) tables() (names []row.TableName) {
	for _, o := range r.occurrences {
		names = append(names, o.name)
	}
	slices.SortFunc(names, func(a, b row.TableName) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(names)
}

func parseSelect(sql string) (statement ast.Node, err error) {
	defer func() {
		// The parser's stand-alone values panic on a few literals, such as a decimal with over 81 digits.
		if recover() != nil {
			err = errors.New("it holds a literal that cannot be read; shorten it")
		}
	}()
	statements, _, err := parser.New().Parse(sql, "", "")
	if err != nil {
		advice := "correct it, write #{name} for each parameter, and put backticks around a name that is a keyword"
		if strings.Contains(err.Error(), `near ""`) {
			advice = "it ends too soon, as it does where YAML takes #{name} for a comment; write query: | and the SQL on the lines below"
		}
		return nil, fmt.Errorf("it cannot be read as MySQL's SQL: %.200q; %s", strings.Join(strings.Fields(err.Error()), " "), advice)
	}
	if len(statements) != 1 {
		return nil, fmt.Errorf("it holds %d statements, and one SELECT is needed; give each SELECT a rule of its own, with the same keys", len(statements))
	}
	switch statements[0].(type) {
	case *ast.SelectStmt, *ast.SetOprStmt:
		return statements[0], nil
	}
	return nil, errors.New("it is no SELECT; give the SELECT whose result is cached")
}
