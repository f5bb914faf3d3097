package relay

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestTenantsTakeTurnsAtTheStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, order := &streams{limit: 1}, ""
		release, err := s.take(t.Context(), "a")
		require.NoError(t, err)
		impatient, leave := context.WithCancel(t.Context())
		for _, tenant := range []string{"a", "a", "a", "gone", "b", "b", "c"} {
			ctx := t.Context()
			if tenant == "gone" {
				ctx = impatient
			}
			go func() {
				if release, err := s.take(ctx, tenant); err == nil {
					order += tenant
					release()
				}
			}()
			synctest.Wait()
		}
		leave()
		synctest.Wait()
		require.True(t, s.isWanted())
		release()
		synctest.Wait()
		require.Equal(t, "abcaba", order)
		open, waiting := s.count()
		require.Zero(t, open+waiting)
	})
}
