package conn

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func eachFlavor(t *testing.T, flavors []testbed.Flavor, test func(t *testing.T, flavor testbed.Flavor)) {
	for _, flavor := range flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			test(t, flavor)
		})
	}
}

var families = []testbed.Flavor{testbed.MySQL84, testbed.MariaDB}

func account(user, password string) credentials.Memory {
	secrets := testbed.Secrets()
	secrets.Secrets["mysql"] = map[string][]byte{"username": []byte(user), "password": []byte(password)}
	return secrets
}

func connect(t *testing.T, spec v1alpha1.MySQL, store credentials.Store) *Server {
	t.Helper()
	server, err := Connect(t.Context(), spec, store)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func requireRefused(t *testing.T, spec v1alpha1.MySQL, store credentials.Store, reason, text string) {
	t.Helper()
	_, err := Connect(t.Context(), spec, store)
	require.ErrorContains(t, err, text)
	refusal := problem.From(err, "")
	require.Equal(t, reason, refusal.Reason)
	require.True(t, refusal.Stalled)
}

func TestAccounts(t *testing.T) {
	eachFlavor(t, testbed.Flavors, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		spec := mysql.Spec(mysql.Database(t))
		mysql.Exec(t, spec.Database, "CREATE TABLE t(id INT)")
		requireRefused(t, spec, account(testbed.User, testbed.Password+"\n"), v1alpha1.ReasonSourceAuthFailed, "trailing newline")
		requireRefused(t, mysql.Spec("absent"), testbed.Secrets(), v1alpha1.ReasonTableMissing, `"absent" does not exist`)

		const all = "SELECT, REPLICATION SLAVE, REPLICATION CLIENT"
		mysql.Exec(t, "", "CREATE USER lacking IDENTIFIED BY 'p'; GRANT INSERT ON *.* TO lacking")
		for privilege := range strings.SplitSeq(all, ", ") {
			mysql.Exec(t, "", "GRANT "+all+" ON *.* TO lacking; REVOKE "+privilege+" ON *.* FROM lacking")
			requireRefused(t, spec, account("lacking", "p"), v1alpha1.ReasonGrantMissing, "run GRANT "+privilege+" ON")
		}

		mysql.Exec(t, spec.Database, `CREATE USER narrow IDENTIFIED BY 'p'; GRANT SELECT ON t TO narrow;
			GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO narrow`)
		connect(t, spec, account("narrow", "p"))

		preposition := "TO"
		if flavor == testbed.MariaDB {
			preposition = "FOR"
		}
		mysql.Exec(t, "", "CREATE ROLE reader; GRANT "+all+" ON *.* TO reader; CREATE USER cast IDENTIFIED BY 'p'; GRANT reader TO cast;"+
			" SET DEFAULT ROLE reader "+preposition+" cast")
		secrets := account("cast", "p")
		server := connect(t, spec, secrets)

		t.Log("a rotated password, and connections that the server has closed")
		mysql.Exec(t, "", "ALTER USER cast IDENTIFIED BY 'q'")
		secrets.Secrets["mysql"]["password"] = []byte("q")
		ids, err := server.Query(t.Context(), "SELECT CONNECTION_ID()")
		require.NoError(t, err)
		mysql.Exec(t, "", "KILL "+string(ids[0][0].Text))
		testbed.Eventually(t, "the connection is gone", func() bool {
			return mysql.Value(t, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE ID = ?", string(ids[0][0].Text)) == "0"
		})
		_, err = server.Query(t.Context(), "SELECT 1")
		require.NoError(t, err)
	})
}

func TestInfoAndQuery(t *testing.T) {
	eachFlavor(t, testbed.Flavors, func(t *testing.T, flavor testbed.Flavor) {
		mysql := testbed.SharedMySQL(t, flavor)
		database := mysql.Database(t)
		mysql.Exec(t, database, "CREATE TABLE `t?`(n INT(4) ZEROFILL, s VARCHAR(20) CHARSET latin1, b BLOB, e TEXT);"+
			"INSERT INTO `t?` VALUES (7, 'é'' OR \\\\', X'00ff', '')")
		server := connect(t, mysql.Spec(database), testbed.Secrets())
		require.Equal(t, flavor == testbed.MariaDB, server.Info().MariaDB)
		require.Equal(t, flavor != testbed.MySQL80, server.ConfirmsVisibility())
		require.Equal(t, flavor == testbed.MySQL96, server.Info().LogsCascades)

		text := func(s string) row.Value { return row.Value{Text: []byte(s), State: row.Present} }
		found, err := server.Query(t.Context(), "SELECT n, s, e, "+Literal(row.Column{}, row.Value{State: row.Null})+", '?' FROM "+database+".`t?` WHERE s = ?"+
			" AND n = "+Literal(row.Column{Kind: row.Integer}, text("7"))+" AND b = "+Literal(row.Column{Kind: row.LongBytes}, text("\x00\xff")),
			`é' OR \`)
		require.NoError(t, err)
		require.Equal(t, []row.Row{{text("0007"), text(`é' OR \`), text(""), {State: row.Null}, text("?")}}, found)

		_, err = server.Query(t.Context(), "SELECT FROM 'a row value'")
		require.ErrorContains(t, err, "1064")
		require.NotContains(t, err.Error(), "row value")

		now, err := server.Now(t.Context())
		require.NoError(t, err)
		require.WithinDuration(t, time.Now(), now, testbed.Patience)
		retention, known := server.Retention(t.Context())
		require.True(t, known)
		require.GreaterOrEqual(t, retention, 30*24*time.Hour)
	})
}

func TestSettingsThatHideChanges(t *testing.T) {
	eachFlavor(t, families, func(t *testing.T, flavor testbed.Flavor) {
		const reason = v1alpha1.ReasonSourceMisconfigured
		mysql := testbed.StartMySQL(t, flavor, "--binlog-ignore-db=hidden", "--binlog-ignore-db=x", "--log-slave-updates=OFF", "--binlog-format=MIXED")
		mysql.Exec(t, "", "CREATE DATABASE hidden; CREATE DATABASE shop")
		spec := mysql.Spec("shop")
		requireRefused(t, spec, testbed.Secrets(), reason, "binlog_format=MIXED")
		mysql.Exec(t, "", "SET GLOBAL binlog_format = ROW")
		require.ErrorContains(t, connect(t, spec, testbed.Secrets()).CheckLogged(t.Context(), []string{"shop", "hidden"}), "binlog-ignore-db")

		mysql.Follow(t, testbed.SharedMySQL(t, flavor))
		testbed.Eventually(t, "the replica is refused", func() bool {
			server, err := Connect(t.Context(), spec, testbed.Secrets())
			if err == nil {
				server.Close()
			}
			return err != nil && strings.Contains(err.Error(), "_updates=OFF")
		})
	})
}

func TestBinlogOffOrOnlyForOthers(t *testing.T) {
	for flag, text := range map[string]string{"--skip-log-bin": "binlog is off", "--binlog-do-db=other": "binlog-do-db=other"} {
		mysql := testbed.StartMySQL(t, testbed.MariaDB, flag)
		requireRefused(t, mysql.Spec(mysql.Database(t)), testbed.Secrets(), v1alpha1.ReasonSourceMisconfigured, text)
	}
}

func TestAnAbsentReplicaIsNamedWhileItIsAwaited(t *testing.T) {
	t.Parallel()
	mysql := testbed.SharedMySQL(t, testbed.AnyMySQL)
	spec := mysql.Spec(mysql.Database(t))
	absent := testbed.FreeAddress(t)
	spec.ReadReplicas = []v1alpha1.ReadReplica{{Address: absent}}
	server := connect(t, spec, testbed.Secrets())
	head, err := server.Head(t.Context())
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- server.AwaitReplicas(ctx, head) }()
	testbed.Eventually(t, "the replica is reported", func() bool { return server.ReplicaProblem() != nil })
	require.ErrorContains(t, server.ReplicaProblem(), absent)
	require.Equal(t, v1alpha1.ReasonReplicaBehind, server.ReplicaProblem().Reason)
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.Nil(t, server.ReplicaProblem())
}
