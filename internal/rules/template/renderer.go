package template

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/expression"
)

// ErrTooLong refuses a key of more than MaxKeyLength bytes.
var ErrTooLong = fmt.Errorf("the key is longer than %d bytes", MaxKeyLength)

// Renderer gives a template's key for the rows of one table, in one goroutine.
type Renderer struct {
	steps []step
}

// step is a literal, an expression, or else the column at index, which is negative if the table lacks it.
type step struct {
	literal   string
	evaluator *expression.Evaluator
	index     int
}

// Bind prepares for rows of the table.
func (t *Template) Bind(table *row.Table) *Renderer {
	steps := make([]step, len(t.parts))
	for i, p := range t.parts {
		if p = p.in(table); p.expression != nil {
			steps[i] = step{evaluator: p.expression.Bind(table)}
		} else {
			steps[i] = step{literal: p.literal, index: table.Find(p.column)}
		}
	}
	return &Renderer{steps}
}

// Render overwrites buffer with the row's key. It allocates only for expressions and to grow the buffer. The error is
// expression.ErrNull if the row has no such key, whatever else is wrong; else ErrTooLong or one of an expression's.
func (r *Renderer) Render(buffer []byte, values row.Row) ([]byte, error) {
	key := buffer[:0]
	var failed error
	for i := range r.steps {
		var err error
		switch s := &r.steps[i]; {
		case s.literal != "":
			key = append(key, s.literal...)
		case s.evaluator != nil:
			key, err = s.evaluator.Append(key, values)
		case s.index < 0 || !values[s.index].Known():
			err = expression.ErrUnknown
		case values[s.index].State == row.Null:
			err = expression.ErrNull
		default:
			text := values[s.index].Text
			key = append(key, text[:min(len(text), MaxKeyLength+1)]...)
		}
		if err != nil {
			if errors.Is(err, expression.ErrNull) {
				return key[:0], expression.ErrNull
			}
			failed = cmp.Or(failed, err)
		}
	}
	if len(key) > MaxKeyLength {
		return nil, ErrTooLong // and let go of the buffer
	}
	return key, failed
}
