package commands

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestCheckWarnsThatAReplicaLogsOnlyTheCascadesThatItsPrimaryDoes(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, testbed.StartMySQL(t, testbed.MySQL96))
	s.sql("CREATE TABLE maker(id INT PRIMARY KEY); CREATE TABLE part(id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES maker(id) ON DELETE CASCADE)")
	s.spec.Rules[0].Table = "part"
	s.fill("product:%d", 1, 5)
	const finding = "Warning UnloggedCascade product"
	require.NotContains(t, s.check(fine, "-f", s.file()), finding)

	s.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'") // It is never started.
	require.Contains(t, s.check(fine, "-f", s.file())[finding], "unless its primary does")
}

func TestCheckSaysHowToRemoveTheFormerCapOnSweeps(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.fill("product:%d", 1, 5)
	const finding = "Warning SweepCapped"
	require.NotContains(t, s.check(fine, "-f", s.file()), finding)
	s.spec.Sweep.KeysPerSecond = 5000
	require.Contains(t, s.check(fine, "-f", s.file())[finding], `"path":"/spec/sweep/keysPerSecond"`)
}
