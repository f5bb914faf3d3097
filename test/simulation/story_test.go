package simulation

import (
	"bytes"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

// story is the log of the faults and of both workers, for when a world fails.
type story struct {
	text bytes.Buffer
	// itemSweeps counts the sweeps of items that have begun.
	itemSweeps atomic.Int64
}

// logger gives times as seconds since the call.
func (s *story) logger() *slog.Logger {
	began := time.Now()
	return slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.String(slog.TimeKey, fmt.Sprintf("%.4f", time.Since(began).Seconds()))
		}
		return attr
	}}))
}

// Write gets one line at a time, under the logger's lock.
func (s *story) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("msg=sweeping")) && bytes.Contains(line, []byte("rule=item")) {
		s.itemSweeps.Add(1)
	}
	return s.text.Write(line)
}
