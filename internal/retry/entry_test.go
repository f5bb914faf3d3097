package retry

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/faileddelete"
)

const storedV1 = `{"v":1,"verb":"delete","key":"dXNlcjr/","rule":"user","published":true,"attempts":3,"error":"NOPERM",` +
	`"firstFailedAt":"2026-01-02T03:04:05Z","lastFailedAt":"2026-01-02T03:04:06Z"}`

func TestVersion1IsRead(t *testing.T) {
	first := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	entry := Decode([]byte(storedV1))
	require.Equal(t, Entry{
		Verb: "delete", Key: []byte("user:\xff"), Rule: "user", Published: true, Attempts: 3, Error: "NOPERM",
		FirstFailedAt: first, LastFailedAt: first.Add(time.Second),
	}, entry)
	require.JSONEq(t, storedV1, string(entry.Encode()))
}

func TestUnknownFormatIsKeptWhole(t *testing.T) {
	for _, stored := range []string{`{"v":2,"verb":"delete","key":"YQ=="}`, `{"v":1,"key":"user"}`, "user:1"} {
		entry := Decode(Decode([]byte(stored)).Encode())
		require.Empty(t, entry.Verb)
		require.Equal(t, stored, string(entry.Unreadable))
	}
}

func TestWhatAnOlderVersionSetAsideIsReadUnlessAnApplicationSentIt(t *testing.T) {
	setAside := Entry{Unreadable: []byte(storedV1), Error: "unknown format"}
	require.Equal(t, "delete", Decode(setAside.Encode()).Verb)
	setAside.Published = true
	require.Empty(t, Decode(setAside.Encode()).Verb)
}

func TestOverlongMessageIsKeptInPart(t *testing.T) {
	entry := FromApplication([]string{"v", "1", "key", strings.Repeat("k", faileddelete.MaxKeyLength+1)})
	require.Contains(t, entry.Error, "the most is")
	require.Len(t, entry.Unreadable, maxKeptMessage)
}
