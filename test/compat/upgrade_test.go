//go:build upgrade

package compat

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// Rows up to busyRows are written all the time. Each later one is changed at most once, so its key shows what was handled.
const (
	busyRows = 10
	allRows  = 50
)

const upgradePolicy = `
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata: {namespace: shop, name: shop}
spec:
  stateID: %[1]s
  source: {mysql: {address: %[2]q, database: %[1]s, secretRef: {name: mysql}}}
  target: {redis: {mode: %[3]s, addresses: [%[4]q]}}
  strategy: {secondDeleteDelay: 100ms}
  retry: {maxAttempts: 1, queue: %[5]s, deadLetters: {disableRetry: true}}
  rules:
  - {name: item, table: item, keys: ["item:#{id}"]}
  - {name: locked, table: locked, keys: ["locked:#{id}"]}
`

func TestARunningPolicyChangesHands(t *testing.T) {
	handovers := map[string]func(t *testing.T, s *shop, leader *testbed.Unstale, next string) *testbed.Unstale{
		"stop": func(t *testing.T, s *shop, leader *testbed.Unstale, next string) *testbed.Unstale {
			leader.Stop(t)
			s.changeRows(t)
			return s.start(t, next)
		},
		"kill": func(t *testing.T, s *shop, leader *testbed.Unstale, next string) *testbed.Unstale {
			leader.Kill(t)
			s.changeRows(t)
			return s.start(t, next)
		},
		"standby": func(t *testing.T, s *shop, leader *testbed.Unstale, next string) *testbed.Unstale {
			standby := s.start(t, next)
			standby.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonStandby)
			leader.Freeze(t) // so that the changes are left to the standby
			s.changeRows(t)
			leader.Kill(t)
			return standby
		},
	}
	eachRelease(t, func(t *testing.T, r release) {
		released, today := r.binary(t), testbed.Binary(t)
		for _, layout := range layouts {
			for name, handOver := range handovers {
				t.Run(layout+"/"+name, func(t *testing.T) {
					t.Parallel()
					s := newShop(t, r, layout)
					leader := s.start(t, released)
					leader.AwaitReady(t)
					// Up to today's binary, and then back.
					for _, step := range [][2]string{{released, today}, {today, released}} {
						stopWriting := s.keepWriting(t)
						letters := s.makeDeadLetter(t, leader, step[0])
						leader = handOver(t, s, leader, step[1])
						leader.AwaitReady(t)
						stopWriting()
						s.assertResumed(t, leader)
						assertHolds(t, letters, s.deadLetters(t, step[1], "list"))
					}

					s.allow(t, "~*")
					s.deadLetters(t, today, "replay")
					testbed.Eventually(t, "the dead letters' keys are gone", func() bool { return len(cached(t, s.cache, s.locked...)) == 0 })
				})
			}
		}
	})
}

// shop is a policy with a database of its own, in a Redis that refuses the keys of one rule.
type shop struct {
	*site
	database, policy, dir string
	// lastChanged is the highest ID of an item that has changed, and locked are the keys of the dead letters.
	lastChanged int
	locked      []string
}

func newShop(t *testing.T, r release, layout string) *shop {
	s := &shop{site: newSite(t, r, layout), dir: t.TempDir(), lastChanged: busyRows}
	s.source = testbed.SharedMySQL(t, testbed.AnyMySQL)
	s.secrets["mysql"] = map[string]string{"username": testbed.User, "password": testbed.Password}
	s.database = s.source.Database(t)
	s.source.Exec(t, s.database, "CREATE TABLE item (id INT PRIMARY KEY, version INT); CREATE TABLE locked LIKE item")
	for id := 1; id <= allRows; id++ {
		s.source.Exec(t, s.database, fmt.Sprintf("INSERT INTO item VALUES (%d, 0)", id))
	}
	fill(t, s.cache, slices.Concat(items(1, allRows), []string{"locked:0", "locked:1"})...)
	s.allow(t, "~item:*")

	mode, queue := "Standalone", "{}"
	switch layout {
	case cluster:
		mode = "Cluster"
	case rabbitMQ:
		queue = "{rabbitMQ: {secretRef: {name: rabbitmq}}}"
	}
	s.policy = s.policyFile(t, fmt.Sprintf(upgradePolicy, s.database, s.source.Address, mode, s.masters[0].Address, queue))
	write(t, filepath.Join(s.dir, "policy.yaml"), s.policy)
	return s
}

func items(first, last int) (keys []string) {
	for id := first; id <= last; id++ {
		keys = append(keys, fmt.Sprint("item:", id))
	}
	return keys
}

func (s *shop) allow(t *testing.T, keys string) {
	for _, master := range s.masters {
		master.Do(t, "ACL", "SETUSER", "default", "resetkeys", "~unstale:*", keys)
	}
}

func (s *shop) start(t *testing.T, binary string) *testbed.Unstale {
	return testbed.StartUnstaleBinary(t, binary, s.policy, "--state-file", filepath.Join(s.dir, "state"))
}

func (s *shop) deadLetters(t *testing.T, binary, verb string) string {
	return output(t, binary, "dead-letters", verb, "-f", filepath.Join(s.dir, "policy.yaml"), "-o", "json")
}

func (s *shop) keepWriting(t *testing.T) (stop func()) {
	db, stopped := s.source.Open(t, s.database), make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		pace := time.Tick(10 * time.Millisecond)
		for id := 0; ; id++ {
			select {
			case <-stopped:
				return
			case <-pace:
			}
			_, err := db.Exec("UPDATE item SET version = version + 1 WHERE id = ?", 1+id%busyRows)
			assert.NoError(t, err)
		}
	})
	stop = sync.OnceFunc(func() { close(stopped); writer.Wait() })
	t.Cleanup(stop)
	return stop
}

// makeDeadLetter adds one, and returns all of them as the leader's binary lists them.
func (s *shop) makeDeadLetter(t *testing.T, leader *testbed.Unstale, binary string) string {
	s.source.Exec(t, s.database, fmt.Sprintf("INSERT INTO locked VALUES (%d, 0)", len(s.locked)))
	s.locked = append(s.locked, fmt.Sprint("locked:", len(s.locked)))
	// Once the checkpoint has passed the change, no replay could make the dead letter again.
	leader.AwaitSettled(t, s.source)
	awaitFailedDeletes(t, leader, 0, len(s.locked))
	letters := decode[[]object](t, s.deadLetters(t, binary, "list"))
	require.Len(t, letters, len(s.locked))
	for i, letter := range letters {
		letters[i] = object{"id": letter["id"], "key": letter["key"], "rule": letter["rule"]} // a second delete may yet change the rest
	}
	return encodeJSON(t, letters)
}

func (s *shop) changeRows(t *testing.T) {
	s.source.Exec(t, s.database, fmt.Sprintf("UPDATE item SET version = 1 WHERE id = %d; DELETE FROM item WHERE id = %d", s.lastChanged+1, s.lastChanged+2))
	s.lastChanged += 2
}

func (s *shop) assertResumed(t *testing.T, leader *testbed.Unstale) {
	t.Helper()
	awaitFailedDeletes(t, leader, 0, len(s.locked)) // by then it has also checked that the queue is the same
	status := leader.AwaitSettled(t, s.source)
	assert.Empty(t, status.Sweeps)
	assert.Empty(t, status.Misses)
	assert.Equal(t, items(s.lastChanged+1, allRows), cached(t, s.cache, items(busyRows+1, allRows)...))
}
