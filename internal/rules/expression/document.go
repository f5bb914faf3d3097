package expression

import (
	"encoding/json"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/unstale/unstale/internal/row"
)

// CompileDocument compiles an expression that gives any JSON value.
func CompileDocument(source string) (*Expression, error) {
	return compile(&Expression{source: source, isDocument: true})
}

// Document returns the expression's value in the types that encoding/json writes, with numbers kept exact.
func (v *Evaluator) Document(r row.Row) (any, error) {
	result, err := v.evaluate(r)
	if err != nil {
		return nil, err
	}
	return native(result)
}

func native(v ref.Val) (_ any, err error) {
	switch v := unwrap(v).(type) {
	case types.Null:
		return nil, nil //nolint:nilnil // JSON's null
	case types.Bool, types.Bytes:
		return v.Value(), nil
	case types.Int, types.Uint, types.Double, decimal:
		text, err := spell(v)
		return json.Number(text), err
	case traits.Mapper:
		members := map[string]any{}
		for keys := v.Iterator(); err == nil && keys.HasNext() == types.True; {
			key, name := keys.Next(), ""
			if name, err = spell(key); err == nil {
				members[name], err = native(v.Get(key))
			}
		}
		return members, err
	case traits.Lister:
		items := []any{}
		for each := v.Iterator(); err == nil && each.HasNext() == types.True; {
			var item any
			item, err = native(each.Next())
			items = append(items, item)
		}
		return items, err
	default:
		return spell(v)
	}
}
