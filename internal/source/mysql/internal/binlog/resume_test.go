package binlog

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/test/testbed"
)

// ways has one server for each way of keeping a position.
var ways = []testbed.Flavor{testbed.MySQL80, testbed.MySQL84, testbed.MariaDB}

// shop is a private server with the table item.
type shop struct {
	*testbed.MySQL
	spec v1alpha1.MySQL
}

func openShop(t *testing.T, flavor testbed.Flavor, flags ...string) shop {
	mysql := testbed.StartMySQL(t, flavor, flags...)
	mysql.Exec(t, "", "CREATE DATABASE shop; USE shop; "+createItem)
	return shop{mysql, mysql.Spec("shop")}
}

func (s shop) insert(t *testing.T, ids ...int) {
	for _, id := range ids {
		s.Exec(t, "shop", fmt.Sprintf("INSERT INTO item(id) VALUES (%d)", id))
	}
}

// handled inserts a row, and returns the position of a reader that has handled it.
func (s shop) handled(t *testing.T, id int) conn.Position {
	server := connect(t, s.spec)
	from := head(t, server)
	s.insert(t, id)
	return readAll(t, server, from).cursor.Done()
}

func (s shop) purge(t *testing.T) {
	s.Exec(t, "", "FLUSH BINARY LOGS")
	file, _ := s.Head(t)
	testbed.Eventually(t, "the old binlogs are gone", func() bool {
		s.Exec(t, "", "PURGE BINARY LOGS TO '"+file+"'")
		left, err := filepath.Glob(filepath.Join(s.DataDir(), "binlog.0*"))
		return err == nil && len(left) == 1
	})
}

func (s shop) reset(t *testing.T) {
	if s.Flavor == testbed.MySQL84 {
		s.Exec(t, "", "RESET BINARY LOGS AND GTIDS")
	} else {
		s.Exec(t, "", "RESET MASTER")
	}
}

// requireResumes connects anew, and reads on from saved, or after a gap from the head. An empty cause means no gap.
func requireResumes(t *testing.T, spec v1alpha1.MySQL, saved conn.Position, cause string, want ...string) conn.Position {
	t.Helper()
	server := connect(t, spec)
	from, gap, err := server.Resume(t.Context(), saved)
	require.NoError(t, err)
	if cause == "" {
		require.Empty(t, gap)
	} else {
		require.Zero(t, from)
		from = head(t, server)
	}
	require.Contains(t, gap, cause)
	read := readAll(t, server, from)
	require.Equal(t, want, read.log)
	return read.cursor.Done()
}

func TestResumeOnOneServer(t *testing.T) {
	eachFlavor(t, ways, func(t *testing.T, flavor testbed.Flavor) {
		s := openShop(t, flavor)
		sampled := head(t, connect(t, s.spec))
		saved := s.handled(t, 1)

		t.Log("a crash")
		s.insert(t, 2)
		s.Kill(t)
		s.Start(t)
		s.insert(t, 3)
		requireResumes(t, s.spec, sampled, "", "+1", "+2", "+3")
		saved = requireResumes(t, s.spec, saved, "", "+2", "+3")

		t.Log("a purge of nothing new")
		s.purge(t)
		if flavor == testbed.MySQL80 {
			saved = requireResumes(t, s.spec, saved, "purged")
		} else {
			saved = requireResumes(t, s.spec, saved, "")
		}

		t.Log("a purge between Resume and Read")
		s.insert(t, 4)
		server := connect(t, s.spec)
		s.purge(t)
		require.ErrorContains(t, Read(patient(t), server, saved, &recorder{until: head(t, server)}), "1236")
		saved = requireResumes(t, s.spec, saved, "purged")

		t.Log("a reset")
		s.reset(t)
		requireResumes(t, s.spec, saved, "reset")

		t.Log("a reset, then other transactions at the same offsets and GTIDs")
		saved = s.handled(t, 5)
		s.reset(t)
		s.insert(t, 6, 7)
		requireResumes(t, s.spec, saved, "reset")
	})
}

func TestResetUnderAStreamEndsIt(t *testing.T) {
	eachFlavor(t, ways, func(t *testing.T, flavor testbed.Flavor) {
		s := openShop(t, flavor)
		server := connect(t, s.spec)
		from := head(t, server)
		s.insert(t, 1)
		r := &recorder{until: conn.Position{Server: "never"}, onRows: func() error {
			s.reset(t)
			s.insert(t, 2)
			return nil
		}}
		require.ErrorContains(t, Read(patient(t), server, from, r), "reset")
		requireResumes(t, s.spec, r.cursor.Done(), "reset")
	})
}

func TestRestoredSourceIsAGap(t *testing.T) {
	eachFlavor(t, ways, func(t *testing.T, flavor testbed.Flavor) {
		s := openShop(t, flavor)
		backup := filepath.Join(s.Dir, "backup")
		s.Stop(t)
		require.NoError(t, os.CopyFS(backup, os.DirFS(s.DataDir())))
		s.Start(t)
		saved := s.handled(t, 1)
		s.Kill(t)
		require.NoError(t, os.RemoveAll(s.DataDir()))
		require.NoError(t, os.Rename(backup, s.DataDir()))
		s.Start(t)
		requireResumes(t, s.spec, saved, "restored")
		s.insert(t, 2, 3)
		requireResumes(t, s.spec, saved, "restored")
	})
}

func TestFailover(t *testing.T) {
	eachFlavor(t, ways, func(t *testing.T, flavor testbed.Flavor) {
		old := openShop(t, flavor)
		promoted := shop{MySQL: old.StartReplica(t)}
		proxy := testbed.StartProxy(t, old.Address)
		spec := old.spec
		spec.Address = proxy.Address
		lossless := spec
		lossless.LosslessFailover = true
		before := connect(t, spec)

		saved := old.handled(t, 1)
		old.insert(t, 2)
		promoted.AwaitCaughtUp(t, old.MySQL)
		promoted.Promote(t)
		ahead := old.handled(t, 3)
		promoted.insert(t, 4, 5)
		proxy.PointAt(t, promoted.Address)

		_, err := before.Head(t.Context())
		require.ErrorContains(t, err, "another server now answers")
		require.ErrorContains(t, Read(patient(t), before, saved, &recorder{}), "another server now answers")
		if flavor == testbed.MySQL80 {
			requireResumes(t, lossless, saved, "swapped")
			return
		}
		require.ErrorContains(t, before.AwaitVisible(patient(t), saved), "another server now answers")
		requireResumes(t, spec, saved, "failed over")
		requireResumes(t, lossless, ahead, "lacks transactions")
		done := requireResumes(t, lossless, saved, "", "+2", "+4", "+5")
		requireSameGTIDs(t, promoted.MySQL, done.GTIDs)

		t.Log("a restart part of the way through")
		server := connect(t, lossless)
		from, _, err := server.Resume(t.Context(), saved)
		require.NoError(t, err)
		requireResumes(t, spec, readAll(t, server, from).commits[0], "", "+4", "+5")

		promoted.purge(t)
		requireResumes(t, lossless, saved, "purged")
	})
}

func TestGTIDsSwitchedOnAndOff(t *testing.T) {
	s := openShop(t, testbed.MySQL80, "--enforce-gtid-consistency=ON")
	switchTo := func(mode string, id int) {
		s.Exec(t, "", "SET GLOBAL gtid_mode = "+mode)
		s.insert(t, id)
	}
	saved := s.handled(t, 1)
	switchTo("OFF_PERMISSIVE", 2)
	switchTo("ON_PERMISSIVE", 3)
	require.False(t, connect(t, s.spec).ConfirmsVisibility())
	between := requireResumes(t, s.spec, saved, "", "+2", "+3")
	switchTo("ON", 4)
	requireSameGTIDs(t, s.MySQL, requireResumes(t, s.spec, between, "", "+4").GTIDs)
	// The server now refuses to send the transactions that have no GTID.
	saved = requireResumes(t, s.spec, saved, "gtid_mode")
	requireSameGTIDs(t, s.MySQL, saved.GTIDs)

	server := connect(t, s.spec)
	require.True(t, server.ConfirmsVisibility())
	s.insert(t, 5)
	r := &recorder{until: conn.Position{Server: "never"}}
	r.onRows = func() error {
		r.onRows = nil
		switchTo("ON_PERMISSIVE", 6)
		switchTo("OFF_PERMISSIVE", 7)
		return nil
	}
	require.ErrorContains(t, Read(patient(t), server, saved, r), "GTIDs were switched off")
	require.Equal(t, []string{"+5", "+6"}, r.log)
	require.Empty(t, requireResumes(t, s.spec, r.cursor.Done(), "", "+7").GTIDs)
}

func TestChecksumsSwitchedOffAndOn(t *testing.T) {
	eachFlavor(t, []testbed.Flavor{testbed.MySQL84, testbed.MariaDB}, func(t *testing.T, flavor testbed.Flavor) {
		s := openShop(t, flavor)
		saved := s.handled(t, 1)
		s.Exec(t, "", "SET GLOBAL binlog_checksum = NONE")
		without := s.handled(t, 2)
		s.Exec(t, "", "SET GLOBAL binlog_checksum = CRC32")
		s.insert(t, 3)
		requireResumes(t, s.spec, saved, "", "+2", "+3")
		requireResumes(t, s.spec, without, "", "+3")

		t.Log("a damaged row on disk")
		saved = s.handled(t, 4)
		s.Exec(t, "shop", "INSERT INTO item VALUES (5, REPEAT('x', 100))")
		name, end := s.Head(t)
		s.insert(t, 6)
		file, err := os.OpenFile(filepath.Join(s.DataDir(), name), os.O_WRONLY, 0)
		require.NoError(t, err)
		defer file.Close()
		_, err = file.WriteAt([]byte("y"), int64(end)-60)
		require.NoError(t, err)
		requireResumes(t, s.spec, saved, "", "unknown: "+string(errChecksum), "+6")
	})
}
