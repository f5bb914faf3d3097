package expression

import (
	"errors"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/unstale/unstale/internal/row"
)

// Evaluator evaluates an expression over the rows of one table, in one goroutine.
type Evaluator struct {
	expression *Expression
	variables  variables
}

// Bind prepares for rows of the table. A column that it lacks is unknown in every row.
func (e *Expression) Bind(t *row.Table) *Evaluator {
	byName := map[string]variable{}
	for i, name := range e.columns {
		value := variable{index: t.Find(name)}
		text := value
		if value.index >= 0 {
			kind := kindOf(t.Columns[value.index])
			value.convert, text.convert = kind.value, kind.text
		}
		byName[valueVariable(i)], byName[textVariable(i)] = value, text
	}
	return &Evaluator{expression: e, variables: variables{byName: byName}}
}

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

func (v *Evaluator) evaluate(r row.Row) (ref.Val, error) {
	v.variables.row = r
	result, _, err := v.expression.program.Eval(&v.variables)
	v.variables.row = nil
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return nil, ErrCost
	}
	if err != nil {
		return nil, err
	}
	if result = unwrap(result); result == types.NullValue {
		return nil, ErrNull
	}
	return result, nil
}

type variable struct {
	index   int
	convert func(text []byte) ref.Val
}

// variables converts a column only when it is read, so that an unknown one matters only where it decides the result.
type variables struct {
	byName map[string]variable
	row    row.Row
}

func (v *variables) ResolveName(name string) (any, bool) {
	column, ok := v.byName[name]
	switch {
	case !ok:
		return nil, false
	case column.index < 0 || !v.row[column.index].Known():
		return types.WrapErr(ErrUnknown), true
	case v.row[column.index].State == row.Null:
		return types.NullValue, true
	}
	return column.convert(v.row[column.index].Text), true
}

func (*variables) Parent() interpreter.Activation { return nil }
