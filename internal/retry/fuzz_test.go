package retry

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/faileddelete"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"v":1,"verb":"delete","key":"YQ==","rule":"a","attempts":2,"firstFailedAt":"2026-01-02T03:04:05Z","waited":"5000000000"}`))
	f.Add([]byte(`{"v":1,"verb":"delete","firstFailedAt":"0000-01-01T00:00:00+23:59","waited":"-9223372036854775808"}`))
	f.Add([]byte(`{"v":1,"verb":"delete","firstFailedAt":"2026-01-02T03:04:05+24:00"}`))
	f.Add([]byte(`{"v":1,"error":"x","unreadable":"eyJ2IjoxLCJ2ZXJiIjoiZGVsZXRlIn0="}`))
	f.Add([]byte(`{"v":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		e := Decode(data)
		require.True(t, e.Verb != "" || e.Error != "", "an entry is for something, or says why not")
		require.False(t, e.StaleSince().After(e.FirstFailedAt))
		if len(e.Unreadable) == 0 {
			require.Equal(t, e.ID(), Decode(e.Encode()).ID(), "it is stored whole")
		}
	})
}

func FuzzFromApplication(f *testing.F) {
	for _, seed := range []string{"v|1|key|a", "key|a", "v|1|key|a|key|b", "v|1|v|1|key", "v|2|key|\xff", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		fields := strings.Split(message, "|")
		e := Decode(FromApplication(fields).Encode())
		require.True(t, e.Published)
		require.LessOrEqual(t, len(e.Unreadable), maxKeptMessage)
		if e.Verb != "" {
			require.Contains(t, fields, string(e.Key))
			require.True(t, len(e.Key) > 0 && len(e.Key) <= faileddelete.MaxKeyLength)
		}
	})
}
