package expression

import (
	"iter"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	// ownPrefix marks our version of a standard function. No expression in a policy can write that name.
	ownPrefix = "@sql"
	// notNull passes a value on, and fails with ErrNull for NULL.
	notNull = "@notNull"
)

// ownOperators replace CEL's, which refuse numbers of two kinds and call a number unequal to a decimal. Its or and
// orValue work only in a cel.Program.
var ownOperators = map[string]any{
	operators.Add:           arithmetic(traits.Adder.Add, decimal.plus),
	operators.Subtract:      arithmetic(traits.Subtractor.Subtract, decimal.minus),
	operators.Multiply:      arithmetic(traits.Multiplier.Multiply, decimal.times),
	operators.Divide:        arithmetic(traits.Divider.Divide, decimal.over),
	operators.Modulo:        arithmetic(traits.Modder.Modulo, decimal.modulo),
	operators.Less:          ordering(func(sign types.Int) bool { return sign < 0 }),
	operators.LessEquals:    ordering(func(sign types.Int) bool { return sign <= 0 }),
	operators.Greater:       ordering(func(sign types.Int) bool { return sign > 0 }),
	operators.GreaterEquals: ordering(func(sign types.Int) bool { return sign >= 0 }),
	operators.Equals:        equal,
	operators.NotEquals:     unequal,
	operators.In:            contained,
	"or":                    orOptional,
	"orValue":               orValue,
	"string":                toString,
	"int":                   conversion(types.IntType),
	"uint":                  conversion(types.UintType),
	"double":                conversion(types.DoubleType),
}

func operatorDeclarations() []cel.EnvOption {
	one, two := []*cel.Type{cel.DynType}, []*cel.Type{cel.DynType, cel.DynType}
	declarations := []cel.EnvOption{cel.Function(notNull, cel.Overload(notNull, one, cel.DynType, cel.UnaryBinding(requireValue)))}
	declarations = append(declarations, cel.Function(weighed, cel.Overload(weighed, one, cel.DynType, cel.UnaryBinding(func(v ref.Val) ref.Val { return v }))))
	for name, implementation := range ownOperators {
		var overload cel.FunctionOpt
		switch f := implementation.(type) {
		case func(ref.Val) ref.Val:
			overload = cel.Overload(ownPrefix+name, one, cel.DynType, cel.UnaryBinding(f))
		case func(a, b ref.Val) ref.Val:
			overload = cel.Overload(ownPrefix+name, two, cel.DynType, cel.OverloadIsNonStrict(), cel.BinaryBinding(f))
		}
		declarations = append(declarations, cel.Function(ownPrefix+name, overload))
	}
	return declarations
}

func requireValue(v ref.Val) ref.Val {
	if v = unwrap(v); v == types.NullValue {
		return types.WrapErr(ErrNull)
	}
	return v
}

// failure returns the operand that is an error, if any. NULL goes first: whatever the other is, the result is NULL.
func failure(a, b ref.Val) ref.Val {
	if types.IsError(b) && (!types.IsError(a) || unwrap(b) == types.NullValue) {
		return b
	}
	if types.IsError(a) {
		return a
	}
	return nil
}

// mixedNumbers converts two numbers that CEL cannot combine by itself.
func mixedNumbers(a, b ref.Val) (x, y decimal, ok bool) {
	if a.Type() == b.Type() && a.Type() != decimalType {
		return x, y, false
	}
	if x, ok = exact(a); ok {
		y, ok = exact(b)
	}
	return x, y, ok
}

func arithmetic[Trait any](standard func(Trait, ref.Val) ref.Val, mixed func(x, y decimal) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if err := failure(a, b); err != nil {
			return err
		}
		if x, y, ok := mixedNumbers(a, b); ok {
			return mixed(x, y)
		}
		if left, ok := a.(Trait); ok {
			return standard(left, b)
		}
		return types.NoSuchOverloadErr()
	}
}

func ordering(holds func(sign types.Int) bool) func(a, b ref.Val) ref.Val {
	compare := arithmetic(traits.Comparer.Compare, func(x, y decimal) ref.Val { return types.Int(x.value.Cmp(y.value)) })
	return func(a, b ref.Val) ref.Val {
		result := compare(a, b)
		if sign, ok := result.(types.Int); ok {
			return types.Bool(holds(sign))
		}
		return result
	}
}

// equal fails for values of different types. To call them unequal would make a mistyped `when` ignore every change.
func equal(a, b ref.Val) ref.Val {
	a, b = unwrap(a), unwrap(b)
	if err := failure(a, b); err != nil {
		return err
	}
	if x, y, ok := mixedNumbers(a, b); ok {
		return x.Equal(y)
	}
	if a != types.NullValue && b != types.NullValue && a.Type() != b.Type() {
		return types.NoSuchOverloadErr()
	}
	return types.Equal(a, b)
}

func unequal(a, b ref.Val) ref.Val {
	result := equal(a, b)
	if same, ok := result.(types.Bool); ok {
		return !same
	}
	return result
}

func contained(item, container ref.Val) ref.Val {
	container = requireValue(container)
	items, ok := container.(traits.Iterable)
	if !ok {
		return types.MaybeNoSuchOverloadErr(container)
	}
	var result ref.Val = types.False
	for next := range each(items) {
		if same := equal(item, next); same == types.True {
			return same
		} else if same != types.False {
			result = same
		}
	}
	return result
}

func each(items traits.Iterable) iter.Seq[ref.Val] {
	if text, ok := items.(interface {
		walk(yield func(ref.Val) bool)
	}); ok {
		return text.walk
	}
	return func(yield func(ref.Val) bool) {
		for next := items.Iterator(); next.HasNext() == types.True; {
			if !yield(next.Next()) {
				return
			}
		}
	}
}

func orOptional(first, second ref.Val) ref.Val {
	optional, ok := first.(*types.Optional)
	switch {
	case !ok:
		return types.MaybeNoSuchOverloadErr(first)
	case optional.HasValue():
		return first
	}
	return second
}

func orValue(first, second ref.Val) ref.Val {
	if optional, ok := first.(*types.Optional); ok && optional.HasValue() {
		return optional.GetValue()
	}
	return orOptional(first, second)
}

func toString(v ref.Val) ref.Val {
	text, err := spell(v)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

func conversion(to ref.Type) func(ref.Val) ref.Val {
	return func(v ref.Val) ref.Val { return v.ConvertToType(to) }
}
