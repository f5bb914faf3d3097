package query

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// cte is a common table expression. It is resolved anew for each use, since each use has its own conditions.
type cte struct {
	*ast.CommonTableExpression

	// scope is what its SELECT can see.
	scope *scope
	// ahead marks a name that is defined further on in a WITH RECURSIVE. MariaDB takes it for the CTE, and MySQL for a table.
	ahead bool
	// open is the use that is being resolved, and recurs says that it has met itself.
	open   *relation
	recurs bool
}

func withCTEs(with *ast.WithClause, outer *scope) *scope {
	if with == nil {
		return outer
	}
	for i, definition := range with.CTEs {
		c := &cte{CommonTableExpression: definition, scope: outer}
		if with.IsRecursive {
			c.scope = &scope{outer: outer, ctes: []*cte{c}}
			for _, later := range with.CTEs[i+1:] {
				c.scope.ctes = append(c.scope.ctes, &cte{CommonTableExpression: later, ahead: true})
			}
		}
		outer = &scope{outer: outer, ctes: []*cte{c}}
	}
	return outer
}

func (r *resolver) findCTE(name *ast.TableName, s *scope) *cte {
	for ; s != nil && name.Schema.O == ""; s = s.outer {
		for _, c := range s.ctes {
			switch {
			case !strings.EqualFold(c.Name.O, name.Name.O):
			case c.ahead || r.context.Fold(c.Name.O) != r.context.Fold(name.Name.O):
				r.fail(fmt.Errorf("servers differ on whether %q is a table or the CTE %q; rename the CTE, or define it first and spell it alike", name.Name.O, c.Name.O))
				return nil
			default:
				return c
			}
		}
	}
	return nil
}

func (r *resolver) useCTE(c *cte, alias string, in *block) item {
	if c.open != nil {
		c.recurs = true
		earlier := &relation{unknown: c.open.unknown}
		for _, of := range c.open.columns {
			earlier.columns = append(earlier.columns, &column{name: of.name})
		}
		return r.derived(earlier, alias, c.ColNameList)
	}
	result := &relation{block: in}
	c.open, c.recurs = result, false
	r.addBranches(result, c.Query, c.scope, true, false)
	if c.open = nil; c.recurs {
		// Any column of one round can lead to any row of the next.
		for _, of := range result.columns {
			of.markRead()
			of.detached = true
		}
	}
	return r.derived(result, alias, c.ColNameList)
}
