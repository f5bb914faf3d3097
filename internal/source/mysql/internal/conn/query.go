package conn

import (
	"context"
	"errors"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
)

// Query runs a read-only statement in utf8mb4 and UTC, and gives each value as the server's text, which the caller may
// keep. Each ? outside quotes stands for one of args, as text.
// An error that the server answered with wraps a *Refusal. The server stops at ctx's deadline, and the error is then source.ErrBusy.
func (s *Server) Query(ctx context.Context, sql string, args ...string) ([]row.Row, error) {
	bound, err := bind(sql, args)
	if err != nil {
		return nil, problem.From(err, v1alpha1.ReasonSourceUnreachable)
	}
	found, err := s.run(ctx, s.queries, read{sql: bound})
	return found.rows, err
}

// bind writes the arguments into the statement. A prepared statement would be answered in binary, not in SELECT's text.
func bind(sql string, args []string) (string, error) {
	if len(args) == 0 {
		return sql, nil
	}
	var bound strings.Builder
	var quote byte
	escaped := false
	for _, c := range []byte(sql) {
		switch {
		case escaped:
			escaped = false
		case quote != 0:
			escaped = c == '\\' && quote != '`'
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case c == '?':
			if len(args) == 0 {
				return "", errors.New("a query has more placeholders than arguments")
			}
			bound.WriteString(textLiteral(args[0]))
			args = args[1:]
			continue
		}
		bound.WriteByte(c)
	}
	if len(args) > 0 {
		return "", errors.New("a query has more arguments than placeholders")
	}
	return bound.String(), nil
}
