package query

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/unstale/unstale/internal/row"
)

// operator is spelt as in SQL.
type operator string

const (
	among    operator = "IN"
	notAmong operator = "NOT IN"
	less     operator = "<"
	atMost   operator = "<="
	greater  operator = ">"
	atLeast  operator = ">="
	isNull   operator = "IS NULL"
	notNull  operator = "IS NOT NULL"
)

var (
	// shortInteger is text that a double holds exactly. The server compares text with a number as doubles.
	shortInteger = regexp.MustCompile(`^-?[0-9]{1,15}$`)
	// plainCollations matches the collations in which printable ASCII is equal only to itself, but for case and trailing spaces.
	plainCollations = regexp.MustCompile(
		`^(?:ascii|latin1|utf8|utf8mb3|utf8mb4)_(?:(?:0900_|nopad_)?bin|(?:general|unicode|unicode_520)_ci|(?:0900|uca1400)_a[is]_c[is])$|^latin1_swedish_ci$`)
)

// condition compares a column with constants.
type condition struct {
	column    *column
	operator  operator
	constants []*constant
}

// constant is an exact number, or printable ASCII. Text that reads as a short integer has both.
type constant struct {
	text   string
	quoted bool
	number *big.Rat
}

func (c *constant) isNumber() bool { return c != nil && !c.quoted }

// constant returns nil for anything that the server might read otherwise than we do.
func (w *walker) constant(node ast.ExprNode) *constant {
	if negated, ok := bare(node).(*ast.UnaryOperationExpr); ok && negated.Op == opcode.Minus {
		if c := w.constant(negated.V); c.isNumber() {
			return &constant{text: "-" + c.text, number: new(big.Rat).Neg(c.number)}
		}
	}
	value, ok := bare(node).(*driver.ValueExpr)
	if !ok {
		return nil
	}
	c := &constant{text: fmt.Sprint(value.GetValue())}
	switch value.Kind() {
	case driver.KindInt64, driver.KindUint64, driver.KindMysqlDecimal:
		c.number, _ = new(big.Rat).SetString(c.text)
		return c
	case driver.KindString:
		// What a backslash means depends on the application's sql_mode.
		if !printable([]byte(c.text)) || strings.Contains(w.text.sql, `\`) || w.quotedName(value) != nil || value.Type.GetFlag()&mysql.UnderScoreCharsetFlag != 0 {
			return nil
		}
		if c.quoted = true; shortInteger.MatchString(c.text) {
			c.number, _ = new(big.Rat).SetString(c.text)
		}
		return c
	}
	return nil
}

func printable(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' })
}

// Test is a constant condition on one column of a table.
type Test struct {
	Column int

	text   string
	passes func(value row.Value) bool
}

// Tests are joined by AND.
type Tests []Test

// MayPass is false only if the server is sure to reject the row.
func (t Tests) MayPass(values row.Row) bool {
	for _, test := range t {
		if value := values[test.Column]; value.Known() && !test.passes(value) {
			return false
		}
	}
	return true
}

// Columns are those that MayPass reads.
func (t Tests) Columns() (columns []int) {
	for _, test := range t {
		columns = append(columns, test.Column)
	}
	return columns
}

func (t Tests) String() string {
	texts := make([]string, len(t))
	for i, test := range t {
		texts[i] = test.text
	}
	return strings.Join(texts, " AND ")
}

// test fails if we cannot compare the column as the server does.
func (c condition) test(of *column) (_ Test, ok bool) {
	definition := of.definition()
	var passes func(text []byte) bool
	switch {
	case definition.Unfit != "" || definition.Kind == row.Unknown:
	case c.operator == isNull:
		// In WHERE, a date of zeros counts as NULL.
		passes = func(text []byte) bool { return bytes.HasPrefix(text, []byte("0000-00-00")) }
	case c.operator == notNull:
		passes = func([]byte) bool { return true }
	case definition.Kind == row.Integer || definition.Kind == row.Decimal || definition.Kind == row.BitField:
		passes = c.onNumbers(definition)
	case isText(definition):
		passes = c.onText(definition)
	}
	return Test{of.index, of.name + " " + c.String(), func(value row.Value) bool {
		if value.State == row.Null {
			return c.operator == isNull
		}
		return passes(value.Text)
	}}, passes != nil
}

func (c condition) onNumbers(of row.Column) func([]byte) bool {
	if slices.ContainsFunc(c.constants, func(k *constant) bool {
		return k.number == nil || k.quoted && (of.Kind != row.Integer || len(c.constants) > 1)
	}) {
		return nil
	}
	return func(text []byte) bool {
		number := new(big.Rat)
		if of.Kind == row.BitField {
			number.SetInt(new(big.Int).SetBytes(text))
		} else if _, ok := number.SetString(string(text)); !ok {
			return true
		}
		switch order := number.Cmp(c.constants[0].number); c.operator {
		case less, atMost:
			return order < 0 || order == 0 && c.operator == atMost
		case greater, atLeast:
			return order > 0 || order == 0 && c.operator == atLeast
		}
		return slices.ContainsFunc(c.constants, func(k *constant) bool { return k.number.Cmp(number) == 0 }) == (c.operator == among)
	}
}

func (c condition) onText(of row.Column) func([]byte) bool {
	// An ENUM can take a number, even in quotes, for the position of a label.
	if slices.ContainsFunc(c.constants, func(k *constant) bool { return !k.quoted || of.Kind == row.Enum && k.number != nil }) {
		return nil
	}
	switch {
	case c.operator == notAmong:
		return func(text []byte) bool {
			return !slices.ContainsFunc(c.constants, func(k *constant) bool { return k.text == string(text) })
		}
	case c.operator != among || !plainCollations.MatchString(of.Collation):
		return nil
	}
	ignoresCase := strings.HasSuffix(of.Collation, "_ci")
	return func(text []byte) bool {
		return !printable(text) || slices.ContainsFunc(c.constants, func(k *constant) bool {
			a, b := strings.TrimRight(k.text, " "), string(bytes.TrimRight(text, " "))
			return a == b || ignoresCase && strings.EqualFold(a, b)
		})
	}
}

func (c condition) String() string {
	var texts []string
	for _, k := range c.constants {
		if texts = append(texts, k.text); k.quoted {
			texts[len(texts)-1] = strconv.Quote(k.text)
		}
	}
	switch list := strings.Join(texts, ", "); {
	case len(texts) == 0:
		return string(c.operator)
	case len(texts) > 1:
		return string(c.operator) + " (" + list + ")"
	case c.operator == among:
		return "= " + list
	case c.operator == notAmong:
		return "<> " + list
	default:
		return string(c.operator) + " " + list
	}
}
