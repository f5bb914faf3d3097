package commands

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestCheckWarnsOfASourceThatIsAReplica(t *testing.T) {
	t.Parallel()
	for flavor, advice := range map[testbed.Flavor]string{testbed.MySQL84: "SOURCE_HEARTBEAT_PERIOD = 1", testbed.MariaDB: "GRANT SLAVE MONITOR"} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s := newShopOn(t, testbed.StartMySQL(t, flavor))
			s.fill("product:%d", 1, 5)
			replica := s.mysql.StartReplica(t)
			s.spec.Source.MySQL.Address = replica.Address
			requireFindings(t, s.check(fine, "-f", s.file()), map[string]string{"Warning ReplicationUnknown": advice})
			if flavor != testbed.MariaDB {
				replica.Delay(t, 3600)
				testbed.Eventually(t, "the delay is named", func() bool { return s.check(fine, "-f", s.file())["Warning ReplicaBehind"] != "" })
			}
			replica.Exec(t, "", "STOP REPLICA")
			requireFindings(t, s.check(fine, "-f", s.file()), map[string]string{"Warning ReplicationStopped": "START REPLICA"})
		})
	}
}

func TestCheckAcceptsGaleraNodesAsReadReplicas(t *testing.T) {
	t.Parallel()
	first, second := testbed.StartGalera(t)
	s := newShopOn(t, first)
	s.fill("product:%d", 1, 5)
	s.spec.Source.MySQL.ReadReplicas = []v1alpha1.ReadReplica{{Address: second.Address}}
	require.Empty(t, s.check(fine, "-f", s.file()))
}

func TestCheckRefusesABinlogInsideInnoDB(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, testbed.SharedMySQL(t, testbed.MariaDB))
	s.spec.Source.MySQL.Address = s.mysql.StandIn(t, map[string]string{"binlog_storage_engine": "innodb"}).Address
	require.Contains(t, s.check(badNews, "-f", s.file())["Error SourceMisconfigured"], "binlog_storage_engine=innodb")
}

func TestCheckKnowsThatAzureKeepsNoBinlogsByDefault(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	warning := func(variables map[string]string) string {
		s.spec.Source.MySQL.Address = s.mysql.StandIn(t, variables).Address
		return s.check(fine, "-f", s.file())["Warning RetentionAtRisk"]
	}
	require.Contains(t, warning(map[string]string{"binlog_expire_logs_seconds": "0", "aad_auth_only": "OFF"}), "Azure")
	require.Empty(t, warning(map[string]string{"binlog_expire_logs_seconds": "86400", "aad_auth_only": "OFF"}))
	require.Empty(t, warning(map[string]string{"binlog_expire_logs_seconds": "0"}))
}

func TestVerifyCAAcceptsTheCertificateThatMySQLMakesForItself(t *testing.T) {
	t.Parallel()
	s := newShopOn(t, testbed.SharedMySQL(t, testbed.MySQL84))
	s.fill("product:%d", 1, 5)
	trust := func(path string) {
		authority, err := os.ReadFile(path)
		require.NoError(t, err)
		s.secrets.Secrets["ca"] = map[string][]byte{"ca.crt": authority}
	}
	trust(filepath.Join(s.mysql.DataDir(), "ca.pem"))
	encryption := &v1alpha1.TLS{CA: &v1alpha1.CA{SecretRef: &v1alpha1.ObjectRef{Name: "ca"}}}
	s.spec.Source.MySQL.TLS = encryption
	require.Contains(t, s.check(badNews, "-f", s.file())["Error SourceAuthFailed"], "tls.verify to CA")

	encryption.Verify = v1alpha1.TLSVerifyCA
	require.Empty(t, s.check(fine, "-f", s.file()))

	trust(testbed.NewCertificates(t).CA)
	require.Contains(t, s.check(badNews, "-f", s.file())["Error SourceAuthFailed"], "unknown authority")

	encryption.CA = nil
	require.Contains(t, s.run(badNews, "check", "-f", s.file()), "without tls.ca")
}
