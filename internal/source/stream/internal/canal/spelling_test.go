package canal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

func TestATimestampOfTheHourThatComesTwiceIsNotGuessed(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	column := row.Column{Type: "timestamp", Kind: row.DateTime}
	spell := New(berlin).Speller(change.Field{}, column, column)
	for local, want := range map[string]string{
		"2025-10-26 01:59:59": "2025-10-25 23:59:59", "2025-10-26 02:00:00": "", "2025-10-26 02:59:59": "", "2025-10-26 03:00:00": "2025-10-26 02:00:00",
		"2025-03-30 01:59:59": "2025-03-30 00:59:59", "2025-03-30 03:00:00": "2025-03-30 01:00:00",
	} {
		text, ok := spell(nil, []byte(local))
		require.Equal(t, want, string(text), local)
		require.Equal(t, want != "", ok, local)
	}
	require.Contains(t, New(nil).Unfit(column), "source.stream.timeZone")
}

func TestLabelsComeFromTheMessageOrElseFromTheTable(t *testing.T) {
	bare := row.Column{Type: "enum", Kind: row.Enum}
	then, now := bare, bare
	then.Labels, now.Labels = []string{"draft", "live"}, []string{"new", "draft", "live"}
	for want, own := range map[string]row.Column{"live": then, "draft": bare} {
		text, _ := New(nil).Speller(change.Field{}, own, now)(nil, []byte("2"))
		require.Equal(t, want, string(text))
	}
	require.Contains(t, New(nil).Unfit(bare), "give source.mysql")
}
