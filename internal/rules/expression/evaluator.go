package expression

import (
	"errors"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/unstale/unstale/internal/row"
)

// Evaluator evaluates an expression over the rows of one table, in one goroutine.
type Evaluator struct {
	expression *Expression
	variables  variables
	cost       int
}

// Bind prepares for rows of the table. A column that it lacks is unknown in every row.
func (e *Expression) Bind(t *row.Table) *Evaluator {
	columns := make([]variable, len(e.columns))
	for i, name := range e.columns {
		if columns[i].index = t.Find(name); columns[i].index >= 0 {
			columns[i].kind = kindOf(t.Columns[columns[i].index])
		}
	}
	return &Evaluator{expression: e, variables: variables{columns: columns}}
}

// Cost is that of the last evaluation of an expression without columns.
func (v *Evaluator) Cost() int { return v.cost }

// Append adds the text of the expression's value to key.
func (v *Evaluator) Append(key []byte, r row.Row) ([]byte, error) {
	result, err := v.evaluate(r)
	if err != nil {
		return key, err
	}
	text, err := spell(result)
	return append(key, text...), err
}

// Test says whether the expression is true of the row.
func (v *Evaluator) Test(r row.Row) (bool, error) {
	result, err := v.evaluate(r)
	if err != nil {
		return false, err
	}
	verdict, ok := result.(types.Bool)
	if !ok {
		return false, errors.New("the test is neither true nor false")
	}
	return bool(verdict), nil
}

func (v *Evaluator) evaluate(r row.Row) (result ref.Val, err error) {
	defer recovered(&err)
	defer func() { v.variables.row = nil }()
	v.variables.row, v.variables.read = r, 0
	result = v.run()
	if failed, ok := result.(*types.Err); ok {
		return nil, failed
	}
	if result = unwrap(result); result == types.NullValue {
		return nil, ErrNull
	}
	return result, nil
}

type variable struct {
	kind

	index int
}

// variables converts a column only when it is read, so that an unknown one matters only where it decides the result.
type variables struct {
	columns []variable
	row     row.Row
	// read counts the bytes that this evaluation has copied.
	read int
}

func (v *variables) ResolveName(name string) (any, bool) {
	name, isText := strings.CutSuffix(name, textSuffix)
	name, isView := strings.CutSuffix(name, viewSuffix)
	number, marked := strings.CutPrefix(name, "@")
	if !marked {
		return nil, false
	}
	i, err := strconv.Atoi(number)
	if err != nil {
		return nil, false
	}
	column := &v.columns[i]
	switch {
	case column.index < 0 || !v.row[column.index].Known():
		return types.WrapErr(ErrUnknown), true
	case v.row[column.index].State == row.Null:
		return types.NullValue, true
	}
	text := v.row[column.index].Text
	if isView {
		return types.Bytes(text), true // json() only reads it
	}
	if v.read += len(text); v.read > MaxRead {
		halt(ErrSize)
	}
	if isText {
		return column.text(text), true
	}
	return column.value(text), true
}

func (*variables) Parent() interpreter.Activation { return nil }
