package expression

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/unstale/unstale/internal/rules/pattern"
)

// textFunction is a function of one value's text.
type textFunction struct {
	apply func(text string) (string, error)
	// shape gives the shape of the results from that of the arguments.
	shape func(pattern.Shape) pattern.Shape
	// binary says that the result is bytes.
	binary bool
}

const alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

var textFunctions = map[string]textFunction{
	"lower":        recasing(strings.ToLower),
	"upper":        recasing(strings.ToUpper),
	"trim":         {apply: total(strings.TrimSpace), shape: trimmedShape},
	"hex":          {apply: total(func(s string) string { return hex.EncodeToString([]byte(s)) }), shape: hexShape},
	"unhex":        {apply: unhex, shape: always(pattern.AnyText), binary: true},
	"uuid":         {apply: uuidIn([16]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}), shape: always(pattern.UUID)},
	"uuidSwapped":  {apply: uuidIn([16]int{4, 5, 6, 7, 2, 3, 0, 1, 8, 9, 10, 11, 12, 13, 14, 15}), shape: always(pattern.UUID)},
	"md5":          digest(md5.New),
	"sha1":         digest(sha1.New),
	"sha256":       digest(sha256.New),
	"sha512":       digest(sha512.New),
	"base64":       base64In(base64.StdEncoding, "+/="),
	"base64url":    base64In(base64.RawURLEncoding, "-_"),
	"urlencode":    {apply: total(url.QueryEscape), shape: always(textOf(alphanumeric + "-_.~%+"))},
	"rawurlencode": {apply: total(percentEncode), shape: always(textOf(alphanumeric + "-_.~%"))},
	"jdkString":    {apply: total(jdkString), shape: jdkStringShape, binary: true},
	"jdkLong":      jdkNumber(jdkLongHeader, 8),
	"jdkInteger":   jdkNumber(jdkIntegerHeader, 4),
}

// takesText says whether a function's first argument is text.
func takesText(function string) bool {
	_, ok := textFunctions[function]
	return ok || function == "string" || function == "json" || function == "crc32" || function == "lpad"
}

func functionDeclarations() []cel.EnvOption {
	anything, text, moment := cel.DynType, cel.StringType, cel.TimestampType
	declarations := []cel.EnvOption{
		declare("crc32", cel.IntType, checksum, anything),
		declare("lpad", text, leftPad, anything, cel.IntType, text),
		declare("formatTime", text, formatTime, moment, text),
		declare("formatTime", text, formatTime, moment, text, text),
		declare("fromZone", moment, fromZone, moment, text),
		declare("unix", cel.IntType, unixSeconds, moment),
		declare("unixMilli", cel.IntType, unixMilliseconds, moment),
		cel.Function("json", cel.Overload("json", []*cel.Type{anything}, anything, cel.OverloadIsNonStrict(), cel.UnaryBinding(document))),
		cel.Function("coalesce", cel.Overload("coalesce", []*cel.Type{anything, anything}, anything, cel.OverloadIsNonStrict(), cel.BinaryBinding(coalesce))),
	}
	for name, function := range textFunctions {
		result := text
		if function.binary {
			result = cel.BytesType
		}
		declarations = append(declarations, declare(name, result, function.call, anything))
	}
	return declarations
}

// declare adds an overload. CEL checks the types of the arguments before it calls f.
func declare(name string, result *cel.Type, f func(args []ref.Val) (ref.Val, error), params ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(fmt.Sprintf("%s/%d", name, len(params)), params, result,
		cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			value, err := f(args)
			if err != nil {
				return types.WrapErr(err)
			}
			return value
		})))
}

func (f textFunction) call(args []ref.Val) (ref.Val, error) {
	text, err := spell(args[0])
	if err != nil {
		return nil, err
	}
	if text, err = f.apply(text); f.binary {
		return types.Bytes(text), err
	}
	return types.String(text), err
}

func total(f func(string) string) func(string) (string, error) {
	return func(text string) (string, error) { return f(text), nil }
}

func recasing(recase func(string) string) textFunction {
	return textFunction{apply: total(recase), shape: func(s pattern.Shape) pattern.Shape { return pattern.Recased(s, recase) }}
}

func digest(newHash func() hash.Hash) textFunction {
	digits := 2 * newHash().Size()
	return textFunction{shape: always(pattern.Hex(digits, digits)), apply: total(func(text string) string {
		h := newHash()
		h.Write([]byte(text))
		return hex.EncodeToString(h.Sum(nil))
	})}
}

func base64In(encoding *base64.Encoding, punctuation string) textFunction {
	return textFunction{
		apply: total(func(text string) string { return encoding.EncodeToString([]byte(text)) }),
		shape: func(s pattern.Shape) pattern.Shape {
			if fixed, ok := s.(pattern.Binary); ok {
				length := encoding.EncodedLen(fixed.Length)
				return pattern.Run{Alphabet: alphanumeric + punctuation, Min: length, Max: length}
			}
			return textOf(alphanumeric + punctuation)
		},
	}
}

func unhex(text string) (string, error) {
	decoded, err := hex.DecodeString(text)
	return string(decoded), err
}

func uuidIn(order [16]int) func(string) (string, error) {
	return func(stored string) (string, error) {
		var b [16]byte
		if len(stored) != len(b) {
			return "", errors.New("a UUID needs 16 bytes")
		}
		for i, from := range order {
			b[i] = stored[from]
		}
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
	}
}

func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func checksum(args []ref.Val) (ref.Val, error) {
	text, err := spell(args[0])
	return types.Int(crc32.ChecksumIEEE([]byte(text))), err
}

func leftPad(args []ref.Val) (ref.Val, error) {
	const widest = 255
	width, pad := int(args[1].(types.Int)), string(args[2].(types.String))
	if width < 0 || width > widest || utf8.RuneCountInString(pad) != 1 {
		return nil, fmt.Errorf("lpad needs a width of up to %d, and one character", widest)
	}
	text, err := spell(args[0])
	return types.String(strings.Repeat(pad, max(width-utf8.RuneCountInString(text), 0)) + text), err
}

// document makes NULL an empty optional, in which CEL finds no field and no fault.
func document(v ref.Val) ref.Val {
	switch v := unwrap(v).(type) {
	case types.Null:
		return types.OptionalNone
	case types.String:
		return parseJSON([]byte(v))
	case types.Bytes:
		return parseJSON(v)
	default:
		return v
	}
}

func coalesce(first, second ref.Val) ref.Val {
	if first = unwrap(first); first != types.NullValue {
		return first
	}
	return second
}
