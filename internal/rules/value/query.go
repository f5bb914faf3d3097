package value

import (
	"errors"
	"regexp"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
)

// selecting keeps out statements such as SET, which a read-only session would accept and remember.
var selecting = regexp.MustCompile(`(?is)^(?:[\s(]|--\s[^\n]*\n|/\*\s[^*]*\*/)*(?:SELECT|WITH)\b`)

// Query is a SELECT whose parameters are columns of a row.
type Query struct {
	// Each of columns lies between two of texts.
	texts, columns []string
}

func parseQuery(sql string) (*Query, error) {
	if !selecting.MatchString(sql) {
		return nil, errors.New("the query must begin with SELECT or WITH")
	}
	q := &Query{}
	for {
		text, rest, found := strings.Cut(sql, "#{")
		q.texts = append(q.texts, text)
		if !found {
			return q, nil
		}
		name, rest, closed := strings.Cut(rest, "}")
		if !closed {
			return nil, errors.New("#{ is not closed in the query; add }")
		}
		if strings.HasSuffix(text, "'") || strings.HasPrefix(rest, "'") {
			return nil, errors.New("a parameter of the query is in quotes; write it bare, as in sku = #{sku}")
		}
		name, _ = expression.Unquote(strings.TrimSpace(name))
		q.columns, sql = append(q.columns, name), rest
	}
}

// SQL binds the parameters to a row of the table, each by the text that literal gives for it.
func (q *Query) SQL(table *row.Table, values row.Row, literal func(row.Column, row.Value) string) string {
	var sql strings.Builder
	for i, name := range q.columns {
		column := table.Find(name)
		sql.WriteString(q.texts[i] + " " + literal(table.Columns[column], values[column]) + " ")
	}
	return sql.String() + q.texts[len(q.columns)]
}
