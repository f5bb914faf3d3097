package expression

import (
	"errors"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// These bound the texts that a shape lists one by one.
const (
	maxEnumerated      = 4096
	maxEnumeratedBytes = 256 << 10
)

// enumerate lists the texts of an expression that reads only columns with a Domain.
func (e *Expression) enumerate(t *row.Table) (texts pattern.OneOf, ok bool) {
	count := 1
	for _, name := range e.columns {
		index := t.Find(name)
		if index < 0 {
			return nil, false
		}
		if count *= len(t.Columns[index].Domain); count == 0 || count > maxEnumerated {
			return nil, false
		}
	}
	evaluator, values, size := e.Bind(t), make(row.Row, len(t.Columns)), 0
	for n := range count {
		for _, column := range evaluator.variables.columns {
			domain := t.Columns[column.index].Domain
			values[column.index], n = row.Value{Text: []byte(domain[n%len(domain)]), State: row.Present}, n/len(domain)
		}
		text, err := evaluator.Append(nil, values)
		if errors.Is(err, ErrNull) {
			continue
		}
		if size += len(text); err != nil || size > maxEnumeratedBytes {
			return nil, false
		}
		texts = append(texts, pattern.Literal(text))
	}
	return texts, true
}
