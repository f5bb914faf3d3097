package checker_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/simulation/checker"
)

const (
	fresh = `{"conditions":[{"type":"Fresh","status":"True"}],"checkpoint":"7","failedDeletes":{}}`
	stale = `{"conditions":[{"type":"Fresh","status":"False"}],"rules":[{"name":"item","staleness":"9s"},{"name":"other","staleness":"0s"}]}`
)

func sight(cached, status string, records ...string) checker.Sight {
	return checker.Sight{
		Truth: map[string]string{"item:1": "2"}, Cached: map[string]string{"item:1": cached}, Statuses: [][]byte{[]byte(status)}, Head: "7",
		MasterOf: func(string) checker.Master { return checker.Master{ReplicationID: "a", Slot: 5, Records: records} },
	}
}

func record(replicationID string, lastSlot int, age time.Duration) string {
	return fmt.Sprintf(`{"format":1,"replicationID":%q,"slots":[[0,%d]],"rules":{"item":%d}}`, replicationID, lastSlot, time.Now().Add(-age).UnixMilli())
}

func TestAKeyThatHasLongBeenStaleMustNotBeCalledFresh(t *testing.T) {
	for name, c := range map[string]struct {
		sight   func() checker.Sight
		spared  string
		settled bool
		err     error
	}{
		"mended":            {sight: func() checker.Sight { return sight("2", fresh) }, settled: true},
		"mended and behind": {sight: func() checker.Sight { return sight("2", strings.Replace(fresh, `"7"`, `"6"`, 1)) }},
		"admitted":          {sight: func() checker.Sight { return sight("1", stale) }},
		"by the condition":  {sight: func() checker.Sight { return sight("1", fresh) }, err: checker.ErrStale},
		"by the rule":       {sight: func() checker.Sight { return sight("1", strings.Replace(stale, "9s", "5s", 1)) }, err: checker.ErrStale},
		"by the record":     {sight: func() checker.Sight { return sight("1", stale, record("a", 9, time.Second)) }, err: checker.ErrStale},
		"by other records": {sight: func() checker.Sight {
			return sight("1", stale, record("b", 9, 0), record("a", 4, 0), record("a", 9, 6*time.Second))
		}},
		"of a spared rule": {sight: func() checker.Sight { return sight("1", stale) }, spared: "item", err: checker.ErrHeldUp},
	} {
		synctest.Test(t, func(t *testing.T) {
			judge := checker.Checker{Bound: 5 * time.Second, Lateness: time.Second, Spared: c.spared}
			_, err := judge.Look(sight("1", stale))
			require.NoError(t, err, name)
			time.Sleep(6*time.Second + time.Millisecond)
			settled, err := judge.Look(c.sight())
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
		_, err := judge.Look(sight("2", fresh))
		require.ErrorIs(t, err, want, "%q", write)
	}
}
