package queries

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// column is one that a SELECT can name.
type column struct {
	sql  string
	text bool
	// computed marks one with which no parameter may be compared.
	computed bool
}

// usualColumns repeats those that queries should name more often.
var usualColumns = []string{"id", "id", "id", "a", "a", "a", "b", "b", "n", "flag", "s", "s", "s", "state"}

// generator writes one random query. Its result has no order but a total one, and so depends on the rows alone.
type generator struct {
	dice

	aliases int
	ctes    []string
	// parameters says of each that may be used whether it is text. used holds those that were.
	parameters, used map[string]bool
}

func (d dice) query() (sql string, parameters map[string]bool) {
	g := &generator{dice: d, parameters: map[string]bool{}, used: map[string]bool{}}
	for _, name := range []string{"p", "q"}[:pick(d, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2)] {
		g.parameters[name] = d.chance(15)
	}
	sql, _ = g.relation(pick(d, 0, 1, 1, 2), nil, g.types(), 90)
	if len(g.ctes) > 0 {
		sql = "WITH " + strings.Join(g.ctes, ", ") + " " + sql
	}
	return sql, g.used
}

// types says of each column of a result whether it is text.
func (g *generator) types() []bool { return []bool{false, false, g.chance(30)}[:2+g.IntN(2)] }

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("x", g.aliases)
}

func (g *generator) among(columns []column, text bool) column {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.text != text })
	if len(columns) == 0 {
		return column{sql: map[bool]string{true: "'x'", false: "1"}[text], text: text, computed: true}
	}
	return pick(g.dice, columns...)
}

// relation is a SELECT or a set operation, with the columns c0, c1 and so on. binds is the chance that it uses each parameter.
func (g *generator) relation(depth int, outer []column, types []bool, binds int) (sql string, computed []bool) {
	sql, computed = g.selection(depth, outer, types, binds)
	if g.chance(12) {
		second, alsoComputed := g.selection(max(depth-1, 0), outer, types, binds)
		for i := range computed {
			computed[i] = computed[i] || alsoComputed[i]
		}
		operators := []string{"UNION", "UNION ALL", "UNION ALL"}
		if outer == nil {
			// In a correlated subquery, MySQL 8.4.2 answers these by the order of the outer rows.
			operators = append(operators, "EXCEPT", "INTERSECT")
		}
		sql = fmt.Sprintf("(%s) %s (%s)", sql, pick(g.dice, operators...), second)
		if g.chance(15) {
			sql += g.limit(len(types))
		}
	}
	return sql, computed
}

func (g *generator) limit(columns int) string {
	var order []string
	for i := range columns {
		order = append(order, fmt.Sprint(i+1, pick(g.dice, "", " DESC")))
	}
	return fmt.Sprintf(" ORDER BY %s LIMIT %d OFFSET %d", strings.Join(order, ", "), 1+g.IntN(3), g.IntN(2))
}

func (g *generator) selection(depth int, outer []column, types []bool, binds int) (sql string, computed []bool) {
	from, columns := g.from(depth, pick(g.dice, 0, 0, 1, 1, 1, 2, 2, 3))
	conditions := g.bindings(columns, binds)
	if outer != nil && g.chance(85) {
		conditions = append(conditions, g.equality(columns, outer))
	}
	if strings.Contains(from, "LEFT JOIN") && g.chance(25) {
		conditions = append(conditions, g.among(columns[len(columns)/2:], false).sql+" IS NULL")
	}
	for g.chance(40) {
		conditions = append(conditions, g.condition(depth, columns))
	}
	shape := pick(g.dice, "plain", "plain", "plain", "plain", "plain", "distinct", "grouped", "grouped", "aggregate", "window", "limit")
	var fields, groups []string
	for i, text := range types {
		field := g.among(columns, text)
		switch {
		case shape == "aggregate" && i > 0 && !text && depth > 0 && g.chance(30):
			field = column{sql: g.scalar(depth-1, nil), computed: true}
		case shape == "aggregate" || shape == "grouped" && i > 0 && g.chance(70):
			field = column{sql: g.aggregate(field), computed: true}
		case shape == "grouped" && !field.computed:
			groups = append(groups, field.sql)
		case shape == "grouped":
			field = column{sql: g.aggregate(field), computed: true}
		case shape == "window" && i > 0 && !text:
			field = column{sql: fmt.Sprintf("RANK() OVER (ORDER BY %s)", g.among(columns, false).sql), computed: true}
		case i > 0 && !text && depth > 0 && g.chance(20):
			field = column{sql: g.scalar(depth-1, columns), computed: true}
		case !text && g.chance(8):
			field = column{sql: fmt.Sprintf("COALESCE(%s, 1)", field.sql), computed: true}
		}
		fields, computed = append(fields, fmt.Sprintf("%s AS c%d", field.sql, i)), append(computed, field.computed)
	}
	sql = "SELECT " + map[string]string{"distinct": "DISTINCT "}[shape] + strings.Join(fields, ", ") + " FROM " + from
	if conditions != nil {
		g.Shuffle(len(conditions), func(i, j int) { conditions[i], conditions[j] = conditions[j], conditions[i] })
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	if groups != nil {
		sql += " GROUP BY " + strings.Join(groups, ", ") + pick(g.dice, "", "", "", "", " HAVING COUNT(*) > 1", " WITH ROLLUP")
	}
	if shape == "limit" {
		sql += g.limit(len(types))
	}
	return sql, computed
}

func (g *generator) aggregate(of column) string {
	if of.text {
		return "MAX(" + of.sql + ")"
	}
	return pick(g.dice, "COUNT(*)", "COUNT("+of.sql+")", "SUM("+of.sql+")", "MIN("+of.sql+")")
}

func (g *generator) scalar(depth int, outer []column) string {
	from, columns := g.from(depth, g.IntN(2))
	conditions := append(g.bindings(columns, 20), "TRUE")
	if outer != nil && g.chance(85) {
		conditions = append(conditions, g.equality(columns, outer))
	}
	field := g.among(columns, false)
	if g.chance(50) {
		return fmt.Sprintf("(SELECT %s FROM %s WHERE %s ORDER BY 1 DESC LIMIT 1)", field.sql, from, strings.Join(conditions, " AND "))
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", g.aggregate(field), from, strings.Join(conditions, " AND "))
}

func (g *generator) table(depth int) (sql string, columns []column) {
	alias := g.alias()
	if depth == 0 || g.chance(70) {
		for _, name := range usualColumns {
			columns = append(columns, column{sql: alias + "." + name, text: name[0] == 's'})
		}
		name := fmt.Sprint("t", g.IntN(tableCount))
		return pick(g.dice, name, name, name, name, "`"+name+"` AS", "(SELECT * FROM "+name+")") + " " + alias, columns
	}
	types := g.types()
	sql, computed := g.relation(depth-1, nil, types, 15)
	for i, text := range types {
		columns = append(columns, column{fmt.Sprintf("%s.c%d", alias, i), text, computed[i]})
	}
	if g.chance(30) {
		g.ctes = append(g.ctes, fmt.Sprintf("w%s AS (%s)", alias, sql))
		return fmt.Sprintf("w%s %[1]s", alias), columns
	}
	return "(" + sql + ") " + alias, columns
}

func (g *generator) from(depth, joins int) (sql string, columns []column) {
	sql, columns = g.table(depth)
	for i := 0; i < joins; i++ {
		inner := 0
		if i+1 < joins && g.chance(25) {
			inner, i = 1, i+1
		}
		right, more := g.from(depth, inner)
		if inner > 0 {
			right = "(" + right + ")"
		}
		kind := pick(g.dice, "JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN")
		both := slices.Concat(columns, more)
		// Only two whole tables have each name once.
		if len(columns) == len(usualColumns) && len(more) == len(usualColumns) && g.chance(15) {
			sql += fmt.Sprintf(" %s %s USING (%s)", kind, right, pick(g.dice, "a", "id", "a, flag", "b"))
		} else {
			on := append(g.bindings(both, 6), g.equality(columns, more))
			for g.chance(20) {
				on = append(on, pick(g.dice, g.equality(columns, more), g.condition(0, both)))
			}
			sql += fmt.Sprintf(" %s %s ON %s", kind, right, strings.Join(on, " AND "))
		}
		columns = both
	}
	return sql, columns
}

func (g *generator) equality(left, right []column) string {
	text := g.chance(12)
	a, b := g.among(left, text), g.among(right, text != g.chance(2))
	return a.sql + pick(g.dice, append(slices.Repeat([]string{" = "}, 30), " <=> ", " < ")...) + b.sql
}

func (g *generator) bindings(columns []column, chance int) (conditions []string) {
	for _, name := range slices.Sorted(maps.Keys(g.parameters)) {
		if c := g.among(columns, g.parameters[name]); g.chance(chance) && !c.computed {
			bound := fmt.Sprintf(pick(g.dice, "%s = #{%s}", "%s = #{%s}", "#{%[2]s} = %[1]s", "%s IN (#{%s})"), c.sql, name)
			if g.chance(4) {
				bound = "(" + bound + " OR " + g.condition(0, columns) + ")"
			}
			conditions, g.used[name] = append(conditions, bound), g.parameters[name]
		}
	}
	return conditions
}

func (g *generator) condition(depth int, columns []column) string {
	number, text := g.among(columns, false).sql, g.among(columns, true).sql
	if depth > 0 && g.chance(60) {
		if g.chance(20) {
			return number + pick(g.dice, " = ", " = ", " > ") + g.scalar(depth-1, columns)
		}
		if g.chance(50) {
			sql, _ := g.relation(depth-1, columns, []bool{false}, 20)
			return pick(g.dice, "EXISTS", "EXISTS", "NOT EXISTS") + " (" + sql + ")"
		}
		sql, _ := g.relation(depth-1, pick(g.dice, nil, nil, columns), []bool{false}, 30)
		return number + pick(g.dice, " IN ", " IN ", " = ANY ", " NOT IN ", " > ALL ") + "(" + sql + ")"
	}
	n := g.IntN(numberCount - 1)
	return pick(g.dice,
		fmt.Sprint(number, pick(g.dice, " = ", " <> ", " < ", " <= ", " > ", " >= "), n), fmt.Sprint(n, " < ", number),
		fmt.Sprintf("%s %s (%d, 1, 2)", number, pick(g.dice, "IN", "NOT IN"), n), fmt.Sprintf("%s %s 1 AND %d", number, pick(g.dice, "BETWEEN", "NOT BETWEEN"), n+1),
		number+pick(g.dice, " IS NULL", " IS NULL", " IS NOT NULL", " IS TRUE", " IS NOT TRUE", " IS FALSE", "", " = '1'"), "NOT "+number,
		text+pick(g.dice, " = 'x'", " = 'y'", " = 'e'", " <> 'x'", " IN ('X', 'on', 'y')", " = 'ON'", " NOT IN ('off', 'y')", " = 1"),
		fmt.Sprintf("(%s = %d OR %s IS NULL)", number, n, text),
	)
}
