package pipeline

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// requireItemGoesWithin changes a row once the syncer is ready, and counts the time from the call.
func (s *shop) requireItemGoesWithin(limit time.Duration) {
	s.Helper()
	began := time.Now()
	s.AwaitReady(s.T)
	s.fill("item:1")
	s.update(1, 1)
	s.awaitGone("item:1")
	s.Logf("the key went after %s", time.Since(began))
	require.Less(s.T, time.Since(began), limit)
}

func TestABlockedTableHoldsUpNoOtherRule(t *testing.T) {
	t.Parallel()
	for flavor, blocks := range map[testbed.Flavor][]testbed.Block{
		testbed.MySQL84: {testbed.FlushBehindSelect, testbed.RenameBehindTransaction},
		testbed.MariaDB: {testbed.RenameBehindTransaction},
	} {
		for _, block := range blocks {
			t.Run(string(flavor)+"/"+string(block), func(t *testing.T) {
				t.Parallel()
				server := testbed.StartRedis(t)
				s := newShop(t, testbed.SharedMySQL(t, flavor), server.Spec(), server.Client)
				s.sql("CREATE TABLE note(id INT PRIMARY KEY); INSERT INTO note VALUES (1), (2)")
				s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "note", Table: "note", Keys: []string{"note:#{id}"}})
				s.fill("note:1", "note:2")

				release := s.mysql.Block(t, block, s.database, "note")
				s.launch()
				s.requireItemGoesWithin(5 * time.Second)
				require.Contains(t, s.AwaitCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonTableUnreadable).Message, "it is locked")
				release()
				s.sql("DELETE FROM note WHERE id = 1")
				s.awaitGone("note:1")
				s.settle()

				s.Stop(t)
				s.fill("note:3")
				s.sql("ALTER TABLE note ADD body TEXT FIRST; INSERT INTO note VALUES ('', 3)")
				s.mysql.Block(t, block, s.database, "note")
				s.Start(t)
				s.requireItemGoesWithin(5 * time.Second)
				s.awaitGone("note:3")
				require.Empty(t, s.settle().Sweeps)
				s.requireKept("note:2")
			})
		}
	}
}

func TestASyncerStartsInTheMiddleOfAMigration(t *testing.T) {
	t.Parallel()
	const shards = 1000
	server := testbed.StartRedis(t)
	s := newShop(t, testbed.StartMySQL(t, testbed.MariaDB), server.Spec(), server.Client)
	var create strings.Builder
	for i := range shards {
		fmt.Fprintf(&create, "CREATE TABLE shard_%d(id INT PRIMARY KEY) ENGINE=MyISAM;", i)
	}
	s.sql("SET GLOBAL sync_frm = 0;" + create.String())
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "shard", TablePattern: `shard_\d+`, Keys: []string{"shard:#{id}"}})
	s.fill("shard:-1")

	// Each step moves the key's column, so a row that is read with an outdated definition leaves its key behind.
	pool, steps := s.mysql.Open(t, s.database), 0
	migrate := func(cached bool) (stop func() (keys []string)) {
		var keys []string
		var migration errgroup.Group
		running, cancel := context.WithCancel(ctx)
		t.Cleanup(cancel)
		migration.Go(func() error {
			for pace := time.Tick(50 * time.Millisecond); running.Err() == nil; <-pace {
				steps++
				if key := fmt.Sprint("shard:", steps); cached {
					keys = append(keys, key)
					if err := s.cache.Set(ctx, key, "cached", 0).Err(); err != nil {
						return err
					}
				}
				_, err := pool.Exec(fmt.Sprintf("ALTER TABLE shard_%[1]d ADD c%[2]d INT FIRST; INSERT INTO shard_%[1]d (id) VALUES (%[2]d)", steps*7%shards, steps))
				if err != nil {
					return err
				}
			}
			return nil
		})
		return func() []string {
			cancel()
			require.NoError(t, migration.Wait())
			return keys
		}
	}

	stop := migrate(false)
	s.launch()
	s.requireItemGoesWithin(20 * time.Second)
	stop()
	require.Empty(t, s.settle().Sweeps)

	stop = migrate(true)
	s.Stop(t)
	s.Start(t)
	s.requireItemGoesWithin(20 * time.Second)
	s.awaitGone(stop()...)
	require.Empty(t, s.settle().Sweeps)
	s.requireKept("shard:-1")
}
