package checker_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/simulation/checker"
)

const calm = `{"conditions":[{"type":"Ready","status":"True"},{"type":"Degraded","status":"False"}],` +
	`"lag":"0s","checkpoint":"7","failedDeletes":{}}`

func sight(cached, status string) checker.Sight {
	return checker.Sight{Truth: map[string]string{"k": "2"}, Cached: map[string]string{"k": cached}, Statuses: [][]byte{[]byte(status)}, Head: "7"}
}

func TestOnlyAStaleKeyUnderACalmStatusFails(t *testing.T) {
	for name, c := range map[string]struct {
		sight   checker.Sight
		settled bool
		err     error
	}{
		"fresh":    {sight("2", calm), true, nil},
		"behind":   {sight("2", strings.Replace(calm, `"7"`, `"6"`, 1)), false, nil},
		"stale":    {sight("1", calm), false, checker.ErrStale},
		"lagging":  {sight("1", strings.Replace(calm, "0s", "2s", 1)), false, nil},
		"degraded": {sight("1", strings.Replace(calm, "False", "True", 1)), false, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			var judge checker.Checker
			_, err := judge.Look(c.sight)
			require.NoError(t, err, name)
			time.Sleep(checker.TruthBound + time.Millisecond)
			settled, err := judge.Look(c.sight)
			require.ErrorIs(t, err, c.err, name)
			require.Equal(t, c.settled, settled, name)
		})
	}
}

func TestAWriteToAForeignKeyOrOfAnOlderValueFails(t *testing.T) {
	for write, want := range map[[3]string]error{
		{"k", "1", "2"}: nil, {"k", "2", ""}: nil, {"unstale:x", "2", "1"}: nil,
		{"k", "2", "1"}: checker.ErrBackwards, {"other", "1", ""}: checker.ErrForeign,
	} {
		judge := checker.Checker{Ours: func(key string) bool { return key == "k" }}
		judge.Wrote(write[0], write[1], write[2])
		_, err := judge.Look(sight("2", calm))
		require.ErrorIs(t, err, want, "%q", write)
	}
}
