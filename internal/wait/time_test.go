package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		require.True(t, Sleep(ctx, time.Second))
		require.False(t, Sleep(ctx, time.Hour))
		require.Equal(t, time.Minute, time.Since(began))
		require.False(t, Sleep(ctx, 0))
	})
}

func TestTicksDoNotDriftWithTheWorkBetweenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		processStart = time.Now()
		for _, step := range []struct{ work, wakesAt time.Duration }{
			{0, time.Second},
			{300 * time.Millisecond, 2 * time.Second},
			{2500 * time.Millisecond, 5 * time.Second},
		} {
			time.Sleep(step.work)
			require.True(t, Tick(t.Context(), time.Second))
			require.Equal(t, step.wakesAt, time.Since(processStart))
		}
	})
}
