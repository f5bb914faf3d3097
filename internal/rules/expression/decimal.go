package expression

import (
	"errors"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// decimal is an exact number that is spelt with scale digits after the point.
type decimal struct {
	value *big.Rat
	scale int
}

var decimalType = types.NewObjectType("decimal", traits.NegatorType)

// parseNumber gives an int where the number is one, and otherwise the plainest type that holds it exactly.
func parseNumber(text string) ref.Val {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.Uint(n)
	}
	if strings.ContainsAny(text, "eE") {
		return asDouble([]byte(text))
	}
	if len(text) > MaxLength {
		return types.NewErr("decimal overflow") // the work grows faster than the digits
	}
	if d, ok := parseDecimal(text); ok {
		return d
	}
	return types.NewErr("not a number")
}

func parseDecimal(text string) (decimal, bool) {
	_, fraction, _ := strings.Cut(text, ".")
	value, ok := new(big.Rat).SetString(text)
	return decimal{value, len(fraction)}, ok
}

// exact converts any number. A double counts as the digits that were written for it, so that price == 19.99 holds.
func exact(v ref.Val) (decimal, bool) {
	switch v := v.(type) {
	case decimal:
		return v, true
	case types.Int:
		return decimal{value: new(big.Rat).SetInt64(int64(v))}, true
	case types.Uint:
		return decimal{value: new(big.Rat).SetUint64(uint64(v))}, true
	case types.Double:
		return parseDecimal(strconv.FormatFloat(float64(v), 'f', -1, 64))
	}
	return decimal{}, false
}

func (d decimal) plus(o decimal) ref.Val {
	return rounded(new(big.Rat).Add(d.value, o.value), max(d.scale, o.scale))
}

func (d decimal) minus(o decimal) ref.Val {
	return rounded(new(big.Rat).Sub(d.value, o.value), max(d.scale, o.scale))
}

func (d decimal) times(o decimal) ref.Val {
	return rounded(new(big.Rat).Mul(d.value, o.value), d.scale+o.scale)
}

// over divides integers as CEL does, and decimals as MySQL does, with four more digits.
func (d decimal) over(o decimal) ref.Val {
	if o.value.Sign() == 0 {
		return types.NewErr("division by zero")
	}
	quotient := new(big.Rat).Quo(d.value, o.value)
	if d.scale == 0 && o.scale == 0 {
		return rounded(truncated(quotient), 0)
	}
	return rounded(quotient, d.scale+4)
}

func (d decimal) modulo(o decimal) ref.Val {
	if o.value.Sign() == 0 {
		return types.NewErr("modulus by zero")
	}
	whole := truncated(new(big.Rat).Quo(d.value, o.value))
	return d.minus(decimal{whole.Mul(whole, o.value), o.scale})
}

func truncated(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom())) }

// maxDigits is far beyond MySQL's 65, and stops a loop from squaring a number without end.
const maxDigits = 400

func rounded(value *big.Rat, scale int) ref.Val {
	text := value.FloatString(scale)
	if len(text) > maxDigits {
		return types.NewErr("decimal overflow")
	}
	return parseNumber(text)
}

func (d decimal) String() string { return d.value.FloatString(d.scale) }

func (d decimal) Negate() ref.Val { return decimal{new(big.Rat).Neg(d.value), d.scale} }

func (d decimal) Equal(other ref.Val) ref.Val {
	o, ok := exact(other)
	return types.Bool(ok && d.value.Cmp(o.value) == 0)
}

func (d decimal) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.IntType, types.UintType:
		return types.String(truncated(d.value).FloatString(0)).ConvertToType(to)
	case types.TypeType:
		return decimalType
	}
	return types.String(d.String()).ConvertToType(to)
}

func (decimal) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a decimal has no native form")
}

func (decimal) Type() ref.Type { return decimalType }

func (d decimal) Value() any { return d.value }
