package canal

import (
	"bytes"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// Unfit is for the columns of which Canal loses something.
func (f *Format) Unfit(c row.Column) string {
	switch {
	case c.Type == "timestamp" && f.zone == nil:
		return "Canal spells a TIMESTAMP in the zone of its JVM; name that in source.stream.timeZone"
	case (c.Kind == row.Enum || c.Kind == row.Set) && len(c.Labels) == 0:
		return "Canal sends the numbers of labels, and its messages do not list these; give source.mysql"
	case c.Kind == row.UUID || c.Kind == row.IPv4 || c.Kind == row.IPv6 || c.Kind == row.Opaque:
		return "Canal garbles the type " + strings.ToUpper(c.Type)
	case (c.Kind == row.Text || c.Kind == row.LongText) && slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32"}, c.Charset):
		return "Canal garbles the character set " + c.Charset
	}
	return ""
}

// Speller goes by the table's definition, which is the fuller. The message's own is the truer where the two differ, since the
// message may be older than some DDL.
func (f *Format) Speller(field change.Field, own, c row.Column) change.Speller {
	if !field.Assumed && own.Type != c.Type {
		c = own
	} else if len(own.Labels) > 0 {
		c.Labels = own.Labels
	}
	if f.Unfit(c) != "" {
		return change.Never
	}
	switch c.Kind {
	case row.Integer, row.Decimal, row.Year:
		return func(dst, value []byte) ([]byte, bool) { return change.AppendNumber(dst, value, c) }
	case row.Float:
		return change.Float(c.Bits)
	case row.Date:
		return change.AsItIs
	case row.DateTime, row.Time:
		return f.timeSpeller(c)
	case row.Text, row.LongText:
		return textSpeller(c)
	case row.JSON:
		return func(dst, value []byte) ([]byte, bool) { return change.AppendDocument(dst, value), !garbled(value) }
	case row.Enum, row.Set, row.BitField:
		return numberSpeller(c)
	case row.FixedBytes, row.Bytes, row.LongBytes:
		return func(dst, value []byte) ([]byte, bool) {
			start := len(dst)
			for _, r := range string(value) { // one Latin-1 character for each byte
				if dst = append(dst, byte(r)); r > 0xff {
					return dst, false
				}
			}
			return change.PadBytes(dst, start, c), true
		}
	}
	return change.Never
}

func garbled(text []byte) bool { return bytes.ContainsRune(text, utf8.RuneError) }

// textSpeller allows for Canal's reading every column in one character set, by default UTF-8. In any other only ASCII is sure.
func textSpeller(c row.Column) change.Speller {
	unicode := strings.HasPrefix(c.Charset, "utf8")
	return func(dst, value []byte) ([]byte, bool) {
		return append(dst, value...), unicode && !garbled(value) || !bytes.ContainsFunc(value, func(r rune) bool { return r >= utf8.RuneSelf })
	}
}

func (f *Format) timeSpeller(c row.Column) change.Speller {
	return func(dst, value []byte) ([]byte, bool) {
		whole, fraction, _ := bytes.Cut(value, []byte("."))
		if c.Type != "timestamp" || bytes.HasPrefix(value, []byte("0000-")) {
			return change.AppendFraction(append(dst, whole...), fraction, c.Scale)
		}
		at, err := time.ParseInLocation(time.DateTime, string(value), f.zone)
		if err != nil || repeats(at) {
			return dst, false
		}
		return change.AppendInstant(dst, at, c.Scale)
	}
}

// repeats says that the clocks showed that time twice, as at the end of summer time.
func repeats(at time.Time) bool {
	_, offset := at.Zone()
	for _, away := range []time.Duration{-3 * time.Hour, 3 * time.Hour} {
		_, other := at.Add(away).Zone()
		if _, there := at.Add(time.Duration(offset-other) * time.Second).Zone(); other != offset && there == other {
			return true
		}
	}
	return false
}

// numberSpeller is for an ENUM's index, a SET's mask and a BIT's value. Java has no unsigned number for the last two.
func numberSpeller(c row.Column) change.Speller {
	// A server shows "?" in a definition for what it cannot.
	label := func(dst []byte, i uint64) ([]byte, bool) {
		if i >= uint64(len(c.Labels)) || strings.Contains(c.Labels[i], "?") {
			return dst, false
		}
		return append(dst, c.Labels[i]...), true
	}
	return func(dst, value []byte) (_ []byte, ok bool) {
		number, err := strconv.ParseUint(string(value), 10, 64)
		if signed, signedErr := strconv.ParseInt(string(value), 10, 64); err != nil {
			number, err = uint64(signed), signedErr
		}
		switch {
		case err != nil || number == 0 && c.Kind != row.BitField:
			return dst, err == nil
		case c.Kind == row.BitField:
			return change.AppendBits(dst, number, c), true
		case c.Kind == row.Enum:
			return label(dst, number-1)
		}
		for start := len(dst); number != 0; number &= number - 1 {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			if dst, ok = label(dst, uint64(bits.TrailingZeros64(number))); !ok {
				return dst, false
			}
		}
		return dst, true
	}
}
