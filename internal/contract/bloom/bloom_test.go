package bloom_test

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// format1 is build 7 after step 3, trusted until the year 2255, with the key item:1 in 128 bits.
const format1 = "000000000000000700000000000000030000082f79cd900020000200080000800008000080020000"

func TestStepsMakeFormat1(t *testing.T) {
	for _, kind := range testbed.RedisKinds {
		t.Run(string(kind), func(t *testing.T) {
			server, key := testbed.StartRedisKind(t, kind), bloom.Key("shop", "item")
			run := func(script string, arg any) any { return server.Do(t, "EVAL", script, 1, key, arg) }
			step := func(s bloom.Step) any { return run(bloom.StepScript, s.String()) }
			present, absent := bloom.AppendMember(nil, "item:1"), bloom.AppendMember(nil, "item:2")

			run(bloom.AddScript, present)
			require.Zero(t, server.Do(t, "EXISTS", key), "an addition makes no filter")
			require.Zero(t, run(bloom.DeniesScript, absent), "a missing filter says maybe")
			require.NotZero(t, step(bloom.Step{Build: 7, Number: 1, Bits: 128}))
			require.NotZero(t, step(bloom.Step{Build: 7, After: 1, Number: 2, Members: present, TrustedUntil: 1}))
			require.Zero(t, run(bloom.DeniesScript, absent), "so does one whose trust has run out")
			require.Zero(t, step(bloom.Step{Build: 7, After: 3, Number: 4}), "a step was lost")
			require.Zero(t, step(bloom.Step{Build: 8, After: 2, Number: 3}), "another leader has built it")
			require.NotZero(t, step(bloom.Step{Build: 7, After: 2, Number: 3, TrustedUntil: 9e12}))

			require.Equal(t, format1, hex.EncodeToString([]byte(server.Do(t, "GET", "unstale:{shop}:filter:v1:item").(string))))
			require.Zero(t, run(bloom.DeniesScript, present))
			require.EqualValues(t, 1, run(bloom.DeniesScript, absent))
		})
	}
}
