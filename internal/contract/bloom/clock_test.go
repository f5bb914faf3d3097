package bloom_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/test/testbed"
)

func TestAFilterTellsTheTimeWhereScriptsMayNotAsk(t *testing.T) {
	server, key := testbed.StartRedis(t), bloom.Key("shop", "item")
	server.Do(t, "ACL", "SETUSER", "default", "-time")
	step := func(s bloom.Step) int64 { return server.Do(t, "EVAL", bloom.StepScript, 1, key, s.String()).(int64) }
	denies := func() any { return server.Do(t, "EVAL", bloom.DeniesScript, 1, key, bloom.AppendMember(nil, "item:1")) }

	require.Zero(t, denies())
	now := step(bloom.Step{Build: 7, Number: 1, Bits: 128})
	require.WithinDuration(t, time.Now(), time.UnixMilli(now), testbed.Patience)
	step(bloom.Step{Build: 7, After: 1, Number: 2, TrustedUntil: now - 1})
	require.Zero(t, denies())
	step(bloom.Step{Build: 7, After: 2, Number: 3, TrustedUntil: now + time.Hour.Milliseconds()})
	require.EqualValues(t, 1, denies())
	server.Do(t, "PERSIST", key)
	require.Zero(t, denies(), "without a clock it says maybe")
}
