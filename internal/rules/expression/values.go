package expression

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/unstale/unstale/internal/row"
)

// kind says how a column appears in CEL: to the type checker, as a value, and where text is wanted.
type kind struct {
	static      *cel.Type
	value, text func([]byte) ref.Val
}

func kindOf(c row.Column) kind {
	switch c.Kind {
	case row.Integer, row.Year, row.Decimal:
		return kind{cel.IntType, func(text []byte) ref.Val { return parseNumber(string(text)) }, asString}
	case row.Float:
		return kind{cel.IntType, asDouble, asString}
	case row.BitField:
		return kind{cel.IntType, asBits, asBytes}
	case row.Date, row.DateTime:
		return kind{cel.TimestampType, asTime, asString}
	case row.JSON:
		return kind{cel.DynType, parseJSON, asString}
	case row.FixedBytes, row.Bytes, row.LongBytes:
		return kind{cel.BytesType, asBytes, asBytes}
	}
	return kind{cel.StringType, asString, asString}
}

func asString(text []byte) ref.Val { return types.String(text) }

// asBytes copies, since adding to CEL's bytes appends in place.
func asBytes(text []byte) ref.Val { return types.Bytes(bytes.Clone(text)[:len(text):len(text)]) }

func asDouble(text []byte) ref.Val { return types.String(text).ConvertToType(types.DoubleType) }

func asBits(text []byte) ref.Val {
	var bits uint64
	for _, b := range text {
		bits = bits<<8 | uint64(b)
	}
	return parseNumber(strconv.FormatUint(bits, 10))
}

// asTime fails for a zero date, which is no moment.
func asTime(text []byte) ref.Val {
	moment, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], string(text))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Timestamp{Time: moment}
}

// unwrap turns CEL's optionals, and the failure of a function that was given NULL, into a plain value or NULL.
func unwrap(v ref.Val) ref.Val {
	switch v := v.(type) {
	case *types.Optional:
		if !v.HasValue() {
			return types.NullValue
		}
		return v.GetValue()
	case *types.Err:
		if errors.Is(v, ErrNull) {
			return types.NullValue
		}
	}
	return v
}

// spell gives a value's text in a key.
func spell(v ref.Val) (string, error) {
	switch v := v.(type) {
	case types.String:
		return string(v), nil
	case types.Bytes:
		return string(v), nil
	case types.Int:
		return strconv.FormatInt(int64(v), 10), nil
	case types.Uint:
		return strconv.FormatUint(uint64(v), 10), nil
	case types.Bool:
		return strconv.FormatBool(bool(v)), nil
	case decimal:
		return v.String(), nil
	case types.Timestamp:
		return v.UTC().Format(time.DateTime + ".999999"), nil
	case types.Double:
		if !math.IsInf(float64(v), 0) && !math.IsNaN(float64(v)) {
			return strconv.FormatFloat(float64(v), 'f', -1, 64), nil
		}
	}
	return "", fmt.Errorf("this %s cannot be part of a key", strings.TrimPrefix(v.Type().TypeName(), "google.protobuf."))
}
