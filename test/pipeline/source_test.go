package pipeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestACascadeFromAParentThatCannotBeReadIsSwept(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.sql(`CREATE TABLE amount(n INT PRIMARY KEY); INSERT INTO amount VALUES (0);
		ALTER TABLE item ADD FOREIGN KEY (qty) REFERENCES amount(n) ON DELETE CASCADE ON UPDATE CASCADE`)
	s.useMySQLUserThatReads("item")
	s.run()
	s.fill("item:1")
	s.sql("INSERT INTO amount VALUES (1)")
	s.settle()
	s.requireKept("item:1")
	for _, change := range []string{"UPDATE amount SET n = 2 WHERE n = 0", "DELETE FROM amount"} {
		s.fill("item:1")
		s.sql(change)
		s.awaitGone("item:1")
		s.settle()
	}
}

func TestAnEncryptedBinlogIsResumedWithoutASweep(t *testing.T) {
	t.Parallel()
	keys := filepath.Join(t.TempDir(), "keys")
	require.NoError(t, os.WriteFile(keys, []byte("1;"+strings.Repeat("ab", 32)+"\n"), 0o600))
	mysql := testbed.StartMySQL(t, testbed.MariaDB, "--plugin-load-add=file_key_management", "--file-key-management-filename="+keys, "--encrypt-binlog")
	server := testbed.StartRedis(t)
	s := newShop(t, mysql, server.Spec(), server.Client)
	s.run()
	s.fill("item:1", "item:2")
	for _, id := range []int{3, 1} {
		s.Stop(t)
		s.Start(t)
		s.settle()
		s.Stop(t)
		s.update(id, id)
		s.Start(t)
		require.Empty(t, s.settle().Sweeps)
	}
	s.awaitGone("item:1")
	s.requireKept("item:2")
}

func TestASweepRemembersOldSpellingsAcrossARestart(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.sql("ALTER TABLE item ADD price DECIMAL(9,2) DEFAULT 1")
	s.spec.Rules[0].Keys = []string{"price:#{price}"}
	s.metadata.Annotations[v1alpha1.AnnotationPauseSweeps] = "true"
	s.run()
	s.fill("price:1.00")
	s.sql("ALTER TABLE item MODIFY price DECIMAL(9,3)")
	passed := s.mysql.PassedBy(t)
	s.Await(t, "the checkpoint has passed the change", func(status v1alpha1.PolicyStatus) bool { return passed(status.Checkpoint) })
	s.Stop(t)
	s.annotate(v1alpha1.AnnotationPauseSweeps, "false")
	s.Start(t)
	s.awaitGone("price:1.00")
}
