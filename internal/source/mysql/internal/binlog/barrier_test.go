package binlog

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/test/testbed"
)

var withGTIDs = []testbed.Flavor{testbed.MySQL84, testbed.MariaDB}

func TestBarrierHoldsWhileSemiSyncHoldsACommit(t *testing.T) {
	eachFlavor(t, withGTIDs, func(t *testing.T, flavor testbed.Flavor) {
		s := openShop(t, flavor)
		hold := "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';" +
			" SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON"
		release := "SET GLOBAL rpl_semi_sync_source_enabled = OFF"
		if flavor == testbed.MariaDB {
			hold = "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 6000," +
				" GLOBAL rpl_semi_sync_master_enabled = ON"
			release = "DO 0" // Only its timeout lets a waiting commit go.
		}
		server := connect(t, s.spec)
		_, before := s.Head(t)
		s.Exec(t, "", hold)
		var writer errgroup.Group
		writer.Go(func() error {
			_, err := s.Root.Exec("INSERT INTO shop.item(id) VALUES (1)")
			return err
		})
		testbed.Eventually(t, "the commit is logged", func() bool { _, end := s.Head(t); return end > before })
		count := func() string { return s.Value(t, "SELECT COUNT(*) FROM shop.item") }

		// The head is taken while the commit is held, so reading from it must still give the row.
		from := head(t, server)
		require.Equal(t, "0", count(), "the commit is held")
		r := &recorder{until: conn.Position{Server: "never"}}
		r.onRows = func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
			defer cancel()
			if server.AwaitVisible(ctx, r.cursor.Seen()) == nil {
				require.Equal(t, "1", count(), "the barrier passed early")
			}
			s.Exec(t, "", release)
			require.NoError(t, server.AwaitVisible(patient(t), r.cursor.Seen()))
			require.Equal(t, "1", count())
			return errEnough
		}
		require.ErrorIs(t, Read(patient(t), server, from, r), errEnough)
		require.NoError(t, writer.Wait())
	})
}

func TestBarrierWinsTheRaceWithTheCommit(t *testing.T) {
	eachFlavor(t, withGTIDs, func(t *testing.T, flavor testbed.Flavor) {
		const commits = 300
		mysql := testbed.SharedMySQL(t, flavor)
		database := mysql.Database(t)
		mysql.Exec(t, database, createItem)
		server := connect(t, mysql.Spec(database))
		from := checkpoint(t, server)
		db := mysql.Open(t, database)

		next := make(chan int, 1)
		next <- 0
		var writer errgroup.Group
		writer.Go(func() error {
			for id := range next {
				if _, err := db.Exec("INSERT INTO item(id) VALUES (?)", id); err != nil {
					return err
				}
			}
			return nil
		})
		id := 0
		r := &recorder{until: conn.Position{Server: "never"}}
		r.onRows = func() error {
			require.NoError(t, server.AwaitVisible(t.Context(), r.cursor.Seen()))
			found, err := server.Query(t.Context(), "SELECT 1 FROM "+database+".item WHERE id = ?", fmt.Sprint(id))
			require.NoError(t, err)
			require.Len(t, found, 1, "row %d is not visible", id)
			if id++; id == commits {
				return errEnough
			}
			next <- id
			return nil
		}
		err := Read(patient(t), server, from, r)
		close(next)
		require.ErrorIs(t, err, errEnough)
		require.NoError(t, writer.Wait())
	})
}

func TestAwaitReplicas(t *testing.T) {
	eachFlavor(t, ways, func(t *testing.T, flavor testbed.Flavor) {
		s := openShop(t, flavor)
		replica := s.StartReplica(t)
		s.spec.ReadReplicas = []v1alpha1.ReadReplica{{Address: s.Address}, {Address: replica.Address}}
		server := connect(t, s.spec)
		for id, reach := range []func(testing.TB, *conn.Server) conn.Position{head, checkpoint} {
			replica.Exec(t, "", "STOP REPLICA")
			s.insert(t, id)
			s.Exec(t, "", "FLUSH BINARY LOGS")
			p := reach(t, server)
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			require.ErrorIs(t, server.AwaitReplicas(ctx, p), context.DeadlineExceeded)
			cancel()
			replica.Exec(t, "", "START REPLICA")
			require.NoError(t, server.AwaitReplicas(patient(t), p))
			require.Equal(t, strconv.Itoa(id+1), replica.Value(t, "SELECT COUNT(*) FROM shop.item"))
			require.Nil(t, server.ReplicaProblem())
		}
	})
}

func TestSeveralStreamsAndAHalfOpenConnection(t *testing.T) {
	mysql := testbed.SharedMySQL(t, testbed.AnyMySQL)
	database := mysql.Database(t)
	mysql.Exec(t, database, createItem)
	proxy := testbed.StartProxy(t, mysql.Address)
	spec := mysql.Spec(database)
	spec.Address = proxy.Address
	server := connect(t, spec)
	from := head(t, server)

	const streams = 3
	rows, ended := make(chan struct{}, 2*streams), make(chan error, streams)
	ctx := patient(t)
	for range streams {
		r := &recorder{until: conn.Position{Server: "never"}, onRows: func() error { rows <- struct{}{}; return nil }}
		go func() { ended <- Read(ctx, server, from, r) }()
	}
	for _, id := range []string{"1", "2"} {
		mysql.Exec(t, database, "INSERT INTO item(id) VALUES ("+id+")")
		for range streams {
			select {
			case <-rows:
			case err := <-ended:
				require.FailNow(t, "a stream ended", "%v", err)
			}
		}
	}

	proxy.BlackHole(t)
	_, err := server.Head(ctx)
	require.ErrorContains(t, err, "no answer")
	for range streams {
		err := <-ended
		require.ErrorContains(t, err, "no heartbeat")
		require.Equal(t, v1alpha1.ReasonSourceUnreachable, problem.From(err, "").Reason)
	}
}
