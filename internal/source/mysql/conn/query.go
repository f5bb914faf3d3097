package conn

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
)

// Query runs a read-only statement in utf8mb4 and UTC, and gives each value as the server's text, which the caller may
// keep. Each ? outside quotes stands for an argument: a string (text), a []byte (binary), an integer, a bool or nil.
// An error that the server answered with wraps a *Refusal.
func (s *Server) Query(ctx context.Context, sql string, args ...any) ([]row.Row, error) {
	bound, err := bind(sql, args)
	if err != nil {
		return nil, problem.From(err, v1alpha1.ReasonSourceUnreachable)
	}
	found, err := s.queries.query(ctx, 2*patience, bound)
	return found.rows, err
}

// QuoteName makes a database, table or column name safe in a statement.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// bind writes the arguments into the statement. A prepared statement would be answered in binary, not in SELECT's text.
func bind(sql string, args []any) (string, error) {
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
			value, err := literal(args[0])
			if err != nil {
				return "", err
			}
			bound.WriteString(value)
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

func literal(arg any) (string, error) {
	switch value := reflect.ValueOf(arg); {
	case arg == nil:
		return "NULL", nil
	case value.Kind() == reflect.String:
		return textLiteral(value.String()), nil
	case value.CanInt(), value.CanUint(), value.Kind() == reflect.Bool:
		return fmt.Sprint(arg), nil
	}
	if data, ok := arg.([]byte); ok {
		return fmt.Sprintf("_binary X'%x'", data), nil
	}
	return "", fmt.Errorf("a query cannot take an argument of type %T", arg)
}

// textLiteral uses hexadecimal, which no content and no sql_mode can break out of.
func textLiteral(text string) string { return fmt.Sprintf("_utf8mb4 X'%x'", text) }
