package conn

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

var (
	exactNumeral = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
	floatNumeral = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$`)
)

// QuoteName makes a database, table or column name safe in a statement.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// QuoteTable is QuoteName for a table with its database.
func QuoteTable(name row.TableName) string {
	return QuoteName(name.Database) + "." + QuoteName(name.Name)
}

// Literal spells a value that is compared with a column, so that it compares exactly, can use an index, and stays a value.
// The value need not be one that the column can hold.
func Literal(column row.Column, value row.Value) string {
	switch {
	case value.State != row.Present:
		return "NULL"
	case column.IsNumber() && exactNumeral.Match(value.Text), column.Kind == row.Float && floatNumeral.Match(value.Text):
		return string(value.Text)
	case column.Kind == row.BitField:
		return new(big.Int).SetBytes(value.Text).String()
	case column.IsBinary():
		return fmt.Sprintf("_binary X'%x'", value.Text)
	}
	return textLiteral(string(value.Text))
}

// textLiteral uses hexadecimal, which no content and no sql_mode can break out of.
func textLiteral(text string) string { return fmt.Sprintf("_utf8mb4 X'%x'", text) }
