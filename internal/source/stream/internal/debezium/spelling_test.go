package debezium

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

func TestDigitsThatMayBeBase64AreNotGuessed(t *testing.T) {
	column := row.Column{Type: "decimal", Kind: row.Decimal, Length: 10}
	for earlier, want := range map[string]string{`"1234"`: "", `"-5"`: "1234", `"BNI="`: "-2658824"} {
		spell := new(Format).Speller(change.Field{}, column, column)
		spell(nil, []byte(earlier))
		text, ok := spell(nil, []byte(`"1234"`))
		if require.Equal(t, want != "", ok, earlier); ok {
			require.Equal(t, want, string(text))
		}
	}
}

func TestWhatAModeHasLostIsNotSpelt(t *testing.T) {
	micros, price := row.Column{Type: "datetime", Kind: row.DateTime, Scale: 6}, row.Column{Type: "decimal", Kind: row.Decimal, Length: 10, Scale: 2}
	for _, c := range []struct {
		encoding, value string
		column          row.Column
	}{
		{connectInstant, "1700000000123", micros},
		{timePrefix + "IsoTimestamp", `"2025-01-01T00:00:00Z"`, micros},
		{"", "0", micros},
		{"double", "12.5", price},
		{"string", `"abcd"`, row.Column{Type: "varbinary", Kind: row.Bytes}},
	} {
		_, ok := new(Format).Speller(change.Field{Encoding: c.encoding}, c.column, c.column)(nil, []byte(c.value))
		require.False(t, ok, "%+v", c)
	}
}
