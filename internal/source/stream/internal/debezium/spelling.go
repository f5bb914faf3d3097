package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// Unfit is for the columns of which Debezium does not tell enough.
func (*Format) Unfit(c row.Column) string {
	switch {
	case c.Type == unscaled:
		return "Debezium does not say how many digits follow a time's seconds; give source.mysql, or set column.propagate.source.type for the column"
	case c.Kind == row.UUID || c.Kind == row.IPv4 || c.Kind == row.IPv6 || c.Kind == row.Opaque:
		return "Debezium does not send the type " + strings.ToUpper(c.Type) + " as SELECT spells it"
	}
	return ""
}

// Speller takes the column's type from the table's definition, and the encoding from the message's schema, or else the connector's default.
func (f *Format) Speller(field change.Field, _, c row.Column) change.Speller {
	switch c.Kind {
	case row.Integer, row.Year:
		return f.integerSpeller(field, c)
	case row.Decimal:
		return func(dst, value []byte) ([]byte, bool) { return f.appendDecimal(dst, value, field, c) }
	case row.Float:
		return change.Float(c.Bits)
	case row.Date, row.DateTime, row.Time:
		return f.timeSpeller(field, c)
	case row.Text, row.LongText, row.Enum, row.Set:
		return f.ofString(func(dst, text []byte) ([]byte, bool) {
			// Java has no character for some codes, and a server shows "?" in a definition for what it cannot.
			lost := bytes.ContainsRune(text, '\uFFFD') || (c.Kind == row.Enum || c.Kind == row.Set) && bytes.ContainsRune(text, '?')
			return append(dst, text...), !lost && field.Encoding != "bytes" && field.Encoding != decimalName
		})
	case row.JSON:
		return f.ofString(func(dst, text []byte) ([]byte, bool) { return change.AppendDocument(dst, text), true })
	case row.BitField:
		return f.bitSpeller(c)
	case row.FixedBytes, row.Bytes, row.LongBytes:
		return f.ofString(func(dst, text []byte) ([]byte, bool) {
			decoded, err := base64.StdEncoding.AppendDecode(dst, text)
			return change.PadBytes(decoded, len(dst), c), err == nil && field.Encoding != "string" // which may be hex
		})
	}
	return change.Never
}

// ofString passes on the text of a JSON string.
func (f *Format) ofString(spell change.Speller) change.Speller {
	var d jx.Decoder
	return func(dst, value []byte) (_ []byte, ok bool) {
		var err error
		d.ResetBytes(value)
		if f.text, err = d.StrAppend(f.text[:0]); err != nil {
			return dst, false
		}
		return spell(dst, f.text)
	}
}

var booleans = map[string][]byte{"false": []byte("0"), "true": []byte("1")}

func (f *Format) integerSpeller(field change.Field, c row.Column) change.Speller {
	precise := f.ofString(func(dst, text []byte) ([]byte, bool) { return appendUnscaled(dst, text, 0, c) })
	return func(dst, value []byte) ([]byte, bool) {
		switch {
		case value[0] == '"' && c.Unsigned && c.Bits == 64: // under bigint.unsigned.handling.mode=precise
			return precise(dst, value)
		case value[0] == '-' && c.Unsigned && c.Bits == 64: // by default it overflows
			number, err := strconv.ParseInt(string(value), 10, 64)
			spelt, ok := change.AppendNumber(dst, strconv.AppendUint(nil, uint64(number), 10), c)
			return spelt, ok && err == nil
		case value[0] == 't' || value[0] == 'f':
			value = booleans[string(value)]
		}
		spelt, ok := change.AppendNumber(dst, value, c)
		return spelt, ok && (c.Kind == row.Year || !strings.HasPrefix(field.Encoding, timePrefix))
	}
}

type decimalMode uint8

const (
	unknownMode decimalMode = iota
	preciseMode
	stringMode
)

// appendDecimal refuses a JSON number, which has been through a double. Without a schema, digits alone may be base64 too; the mode that
// earlier values have shown then decides.
func (f *Format) appendDecimal(dst, value []byte, field change.Field, c row.Column) ([]byte, bool) {
	text, quoted := bytes.CutPrefix(bytes.TrimSuffix(value, []byte(`"`)), []byte(`"`))
	mode, scale := f.decimals, c.Scale
	switch {
	case !quoted:
		return dst, false
	case field.Encoding == decimalName:
		mode, scale = preciseMode, field.Scale
	case field.Encoding != "", bytes.ContainsAny(text, ".-"), len(text)%4 != 0:
		mode, f.decimals = stringMode, stringMode
	case !change.IsDigits(text), c.Scale > 0:
		mode, f.decimals = preciseMode, preciseMode
	}
	if mode == preciseMode {
		return appendUnscaled(dst, text, scale, c)
	}
	spelt, ok := change.AppendNumber(dst, text, c)
	return spelt, ok && mode == stringMode
}

// maxDecimalBytes holds 65 digits.
const maxDecimalBytes = 28

// appendUnscaled takes a number in two's complement and base64, and puts the point before its last digits.
func appendUnscaled(dst, encoded []byte, scale int, c row.Column) ([]byte, bool) {
	raw, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(raw) == 0 || len(raw) > maxDecimalBytes || scale < 0 || scale > 2*maxDecimalBytes {
		return dst, false
	}
	number := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return change.AppendNumber(dst, []byte(new(big.Rat).SetFrac(number, divisor).FloatString(scale)), c)
}

func (f *Format) bitSpeller(c row.Column) change.Speller {
	several := f.ofString(func(dst, text []byte) ([]byte, bool) {
		lowestFirst, err := base64.StdEncoding.AppendDecode(nil, text)
		return change.AppendBits(dst, binary.LittleEndian.Uint64(append(lowestFirst, make([]byte, 8)...)), c), err == nil
	})
	return func(dst, value []byte) ([]byte, bool) {
		if one, isBoolean := booleans[string(value)]; isBoolean {
			return append(dst, one[0]-'0'), true
		}
		return several(dst, value)
	}
}

var units = map[string]time.Duration{
	timePrefix + "Date": 24 * time.Hour, connectDate: 24 * time.Hour,
	timePrefix + "Time": time.Millisecond, timePrefix + "Timestamp": time.Millisecond, connectTime: time.Millisecond, connectInstant: time.Millisecond,
	timePrefix + "MicroTime": time.Microsecond, timePrefix + "MicroTimestamp": time.Microsecond,
}

func unitOf(field change.Field, c row.Column) time.Duration {
	switch {
	case field.Encoding != "":
		return units[field.Encoding]
	case c.Kind == row.Date:
		return 24 * time.Hour
	case c.Kind == row.Time || c.Scale > 3:
		return time.Microsecond
	}
	return time.Millisecond
}

// timeSpeller refuses the start of 1970, which Debezium also sends for a zero date.
func (f *Format) timeSpeller(field change.Field, c row.Column) change.Speller {
	if c.Type == "timestamp" {
		return f.ofString(func(dst, text []byte) ([]byte, bool) {
			at, err := time.Parse(time.RFC3339, string(text))
			spelt, ok := change.AppendInstant(dst, at, c.Scale)
			return spelt, ok && err == nil && at.Unix() != 0
		})
	}
	unit := unitOf(field, c)
	if unit == 0 || unit == time.Millisecond && c.Scale > 3 || (unit > time.Second) != (c.Kind == row.Date) {
		return change.Never
	}
	return func(dst, value []byte) ([]byte, bool) {
		count, err := strconv.ParseInt(string(value), 10, 64)
		micros := count * unit.Microseconds()
		switch {
		case err != nil || count == 0 && c.Kind != row.Time:
			return dst, false
		case c.Kind == row.Date:
			return time.UnixMicro(micros).UTC().AppendFormat(dst, time.DateOnly), true
		case c.Kind == row.DateTime:
			return change.AppendInstant(dst, time.UnixMicro(micros), c.Scale)
		case micros < 0:
			dst, micros = append(dst, '-'), -micros
		}
		seconds := micros / 1e6
		dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		return change.AppendFraction(dst, fmt.Appendf(nil, "%06d", micros%1e6), c.Scale)
	}
}
