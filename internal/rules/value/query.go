package value

import (
	"errors"
	"regexp"
	"strings"

	"github.com/unstale/unstale/internal/rules/expression"
)

// selecting keeps out statements such as SET, which a read-only session would accept and remember.
var selecting = regexp.MustCompile(`(?is)^(?:[\s(]|--\s[^\n]*\n|/\*\s[^*]*\*/)*(?:SELECT|WITH)\b`)

// Query is a SELECT whose parameters are columns of a row.
type Query struct {
	// Texts are the policy's own, and each of Columns lies between two of them. The source puts them together.
	Texts, Columns []string
}

func parseQuery(sql string) (*Query, error) {
	if !selecting.MatchString(sql) {
		return nil, errors.New("the query must begin with SELECT or WITH")
	}
	q := &Query{}
	for {
		text, rest, found := strings.Cut(sql, "#{")
		q.Texts = append(q.Texts, text)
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
		q.Columns, sql = append(q.Columns, name), rest
	}
}
