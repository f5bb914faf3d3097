package expression

import (
	"encoding/json"
	"errors"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/unstale/unstale/internal/row"
)

// CompileDocument compiles an expression that gives any JSON value.
func CompileDocument(source string) (*Expression, error) {
	return compile(&Expression{source: source, isDocument: true})
}

// ErrDocumentSize refuses a document that is sure to pass the limit that Document was given.
var ErrDocumentSize = errors.New("the document is too large")

// Document returns the expression's value in the types that encoding/json writes, with numbers kept exact. It gives up on one that
// has more than limit bytes.
func (v *Evaluator) Document(r row.Row, limit int) (_ any, err error) {
	result, err := v.evaluate(r)
	if err != nil {
		return nil, err
	}
	defer recovered(&err)
	return native(result, &limit)
}

// native takes from room no more than the value needs as text.
func native(v ref.Val, room *int) (any, error) {
	if *room < 0 {
		return nil, ErrDocumentSize
	}
	switch v := unwrap(v).(type) {
	case types.Null:
		return nil, nil //nolint:nilnil // JSON's null
	case types.Bool, types.Bytes:
		*room -= sizeOf(v)
		return v.Value(), nil
	case types.Int, types.Uint, types.Double, decimal:
		text, err := spellWithin(v, room)
		return json.Number(text), err
	case traits.Mapper:
		members := map[string]any{}
		*room -= len("{}")
		for keys := v.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			name, err := spellWithin(key, room)
			if err != nil {
				return nil, err
			}
			if members[name], err = native(v.Get(key), room); err != nil {
				return nil, err
			}
		}
		return members, nil
	case traits.Lister:
		items := []any{}
		*room -= len("[")
		for next := range each(v) {
			*room -= len(",") // or the closing bracket
			item, err := native(next, room)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	default:
		return spellWithin(v, room)
	}
}

func spellWithin(v ref.Val, room *int) (string, error) {
	text, err := spell(v)
	*room -= len(text)
	return text, err
}
