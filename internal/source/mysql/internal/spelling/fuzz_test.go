package spelling

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/big"
	"net/netip"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/require"
)

// spelt also checks that a Func leaves alone what is before it in the buffer.
func spelt(t *testing.T, spell Func, stored []byte) (string, bool) {
	text, ok := spell([]byte("before"), stored)
	after, kept := bytes.CutPrefix(text, []byte("before"))
	require.True(t, kept)
	return string(after), ok
}

func FuzzText(f *testing.F) {
	names := slices.Sorted(maps.Keys(charsets))
	for i := range names {
		f.Add(uint8(i), []byte("\xd8\x3d\xde\x00"), []byte("a\x8f\xb0\xa1\x81\x30\x81\x30"))
	}
	f.Fuzz(func(t *testing.T, choice uint8, first, second []byte) {
		spell := Text(names[int(choice)%len(names)])
		if spell == nil {
			return
		}
		a, firstOK := spelt(t, spell, first)
		b, secondOK := spelt(t, spell, second)
		if firstOK && secondOK {
			both, ok := spelt(t, spell, slices.Concat(first, second))
			require.True(t, ok && utf8.ValidString(both))
			require.Equal(t, a+b, both, "a character must not depend on those before it")
		}
	})
}

// deflated is a value as a COMPRESSED column stores it.
func deflated(t testing.TB, content []byte) []byte {
	stored := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte{methodDeflate | noZlibWrapper | 4}, uint32(len(content))))
	writer, err := flate.NewWriter(stored, flate.BestSpeed)
	require.NoError(t, err)
	_, err = writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return stored.Bytes()
}

func FuzzCompressed(f *testing.F) {
	f.Add(deflated(f, []byte("some text, some text")))
	f.Add([]byte("\x00plain"))
	f.Add([]byte("\x87\xff\xff\xff\xff\xff\xff\xff\x78\x9c"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := spelt(t, Compressed(Text("latin1")), data)
		require.LessOrEqual(t, len(text), 3*1032*len(data))

		text, ok := spelt(t, Compressed(nil), deflated(t, data))
		require.True(t, ok)
		require.Equal(t, string(data), text)
	})
}

func TestTheCompressedColumnsOfARowAreBoundedTogether(t *testing.T) {
	stored := deflated(t, make([]byte, MaxExpansion/2))
	var text []byte
	for i := range 10 {
		var ok bool
		text, ok = Compressed(nil)(text, stored)
		require.Equal(t, i < 8, ok, "column %d", i)
	}
}

// Each format of a moment must give the text that the time package does, and any bytes of the right size some text.
func FuzzTemporal(f *testing.F) {
	f.Add(uint64(1735696984_500000), uint8(3))
	f.Add(uint64(1<<64-1), uint8(6))
	f.Fuzz(func(t *testing.T, n uint64, choice uint8) {
		scale := int(choice) % (MaxSecondsScale + 1)
		size := (scale + 1) / 2
		last := func(n uint64, size int) []byte { return binary.BigEndian.AppendUint64(nil, n)[8-size:] }
		for _, spell := range []Func{Year(4), Date, Time(scale), Datetime(scale), Timestamp(scale), OldTime(scale), OldDatetime(scale), OldTimestamp(scale)} {
			spelt(t, spell, last(n, 5+size))
		}

		moment := time.Unix(1+int64(n/1e6%(1<<32-1)), int64(n%1e6)*1e3).UTC()
		layout := (time.DateTime + ".000000")[:len(time.DateTime)+min(scale, 1)+scale]
		fraction := last(n%1e6/powersOfTen[MaxSecondsScale-2*size], size)
		packed := 1<<39 | (moment.Year()*13+int(moment.Month()))<<22 | moment.Day()<<17 | moment.Hour()<<12 | moment.Minute()<<6 | moment.Second()
		datetime, _ := spelt(t, Datetime(scale), slices.Concat(last(uint64(packed), 5), fraction))
		timestamp, _ := spelt(t, Timestamp(scale), slices.Concat(last(uint64(moment.Unix()), 4), fraction))
		require.Equal(t, moment.Format(layout), datetime)
		require.Equal(t, moment.Format(layout), timestamp)
	})
}

// A DECIMAL with all its bits flipped is its negation.
func FuzzDecimal(f *testing.F) {
	f.Add([]byte("\x81\x0d\xfb\x38\xd2\x04\xd2"), uint8(14), uint8(4))
	f.Fuzz(func(t *testing.T, stored []byte, precision, scale uint8) {
		size := DecimalSize(int(precision), int(scale))
		if size == 0 || len(stored) < size {
			return
		}
		negated := slices.Clone(stored[:size])
		for i := range negated {
			negated[i] ^= 0xff
		}
		sum := new(big.Rat)
		for _, value := range [][]byte{stored[:size], negated} {
			text, _ := spelt(t, Decimal(int(precision), int(scale), false), value)
			number, ok := new(big.Rat).SetString(text)
			require.True(t, ok, text)
			sum.Add(sum, number)
		}
		require.Zero(t, sum.Sign())
	})
}

func FuzzINET6(f *testing.F) {
	f.Add([]byte("\x20\x01\x0d\xb8\x00\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var address [16]byte
		copy(address[:], stored)
		text, _ := spelt(t, INET6, stored)
		parsed, err := netip.ParseAddr(text)
		require.NoError(t, err)
		require.Equal(t, netip.AddrFrom16(address), parsed)
	})
}
