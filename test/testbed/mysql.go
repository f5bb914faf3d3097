package testbed

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// Flavor is a kind of MySQL server, and the name of its toolset.
type Flavor string

// The flavors. MySQL80 runs without GTIDs, the others with them.
const (
	MySQL80 Flavor = "mysql8.0"
	MySQL84 Flavor = "mysql8.4"
	MySQL96 Flavor = "mysql9.6"
	MariaDB Flavor = "mariadb"
)

var (
	// Flavors lists every flavor. Give each a subtest, so that a run which goes without one still tests the others.
	Flavors = []Flavor{MySQL80, MySQL84, MySQL96, MariaDB}
	// AnyMySQL is for a test that holds on every flavor and needs only one: MySQL84, where the run has it.
	AnyMySQL = preferred(MySQL84, MySQL96, MariaDB, MySQL80)
)

// The account that unstale is given. It has exactly SELECT, REPLICATION SLAVE and REPLICATION CLIENT.
const (
	User     = "unstale"
	Password = "c0rrect-h0rse"
)

// Secrets holds the Secret "mysql", with User and Password. Each call gives maps of its own, which a test may add to.
func Secrets() credentials.Memory {
	return credentials.Memory{
		Secrets:    map[string]map[string][]byte{"mysql": {"username": []byte(User), "password": []byte(Password)}},
		ConfigMaps: map[string]map[string][]byte{},
	}
}

// MySQL is a MySQL or MariaDB server that logs rows, with binlog settings that are otherwise its defaults.
type MySQL struct {
	*Process
	Address string
	Flavor  Flavor
	// Root may do anything, and has no password. It takes several statements in one call.
	Root *sql.DB

	flags     []string
	databases atomic.Int64
}

// SharedMySQL returns the test binary's one server of a flavor. Leave its settings as they are, and do not stop it.
func SharedMySQL(t T, flavor Flavor) *MySQL {
	t.Helper()
	return share(t, string(flavor), func(t T) *MySQL { return StartMySQL(t, flavor) })
}

// StartMySQL starts a server of the test's own. The flags override the testbed's.
func StartMySQL(t T, flavor Flavor, flags ...string) *MySQL {
	t.Helper()
	program := flavor.server(t)
	m := &MySQL{Address: FreeAddress(t), Flavor: flavor, flags: flags}
	m.Process = newProcess(t, program, func(ctx context.Context) error { return m.Root.PingContext(ctx) })
	m.Root = m.Open(t, "")
	require.NoError(t, os.CopyFS(m.DataDir(), os.DirFS(flavor.emptyDataDir(t))))
	m.Args = slices.Concat(flavor.storageFlags(), flavor.binlogFlags(), []string{
		"--datadir=" + m.DataDir(), "--tmpdir=" + m.Dir, "--socket=" + filepath.Join(m.Dir, "socket"),
		"--pid-file=" + filepath.Join(m.Dir, "pid"), "--bind-address=" + loopback, "--port=" + Port(m.Address),
		"--server-id=" + Port(m.Address), "--character-set-server=utf8mb4", "--local-infile=ON", "--max-connections=500",
		"--loose-mysqlx=OFF",
	}, flags)
	m.Start(t)
	// Kept out of the binlog, so that a replica can make the same account.
	m.Exec(t, "", fmt.Sprintf(`SET sql_log_bin = 0;
		CREATE USER %[1]s IDENTIFIED BY '%[2]s';
		GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s`, User, Password))
	return m
}

// DataDir holds the server's tables and binlogs.
func (m *MySQL) DataDir() string { return filepath.Join(m.Dir, "data") }

// Database creates an empty database and returns its name.
func (m *MySQL) Database(t T) string {
	t.Helper()
	name := fmt.Sprintf("db_%s_%d", Port(m.Address), m.databases.Add(1))
	m.Exec(t, "", "CREATE DATABASE "+name)
	return name
}

// Exec runs one or more statements as root, on a new connection. The database may be empty.
func (m *MySQL) Exec(t T, database, statements string) {
	t.Helper()
	db := m.open(t, database)
	defer db.Close()
	_, err := db.Exec(statements)
	require.NoError(t, err, "on %s: %.500s", m.Flavor, statements)
}

// Open returns root's connections to a database, until the test ends.
func (m *MySQL) Open(t T, database string) *sql.DB {
	t.Helper()
	db := m.open(t, database)
	t.Cleanup(func() { db.Close() })
	return db
}

func (m *MySQL) open(t T, database string) *sql.DB {
	t.Helper()
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "unix", filepath.Join(m.Dir, "socket"), database
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	require.NoError(t, err)
	return sql.OpenDB(connector)
}

// Client is the command line of the server's own client, as root.
func (m *MySQL) Client(t T) []string {
	t.Helper()
	client := "mysql"
	if m.Flavor == MariaDB {
		client = "mariadb"
	}
	return []string{Tool(t, string(m.Flavor), client), "--no-defaults", "--user=root", "--socket=" + filepath.Join(m.Dir, "socket")}
}

// Spec describes the server to a policy, with the account in Secrets.
func (m *MySQL) Spec(database string) v1alpha1.MySQL {
	return v1alpha1.MySQL{Address: m.Address, Database: database, SecretRef: v1alpha1.SecretRef{Name: "mysql"}}
}

func (f Flavor) server(t T) string {
	t.Helper()
	if f == MariaDB {
		return Tool(t, string(f), "mariadbd")
	}
	return Tool(t, string(f), "mysqld")
}

func (f Flavor) binlogFlags() []string {
	switch f {
	case MariaDB:
		return []string{"--log-bin=binlog", "--relay-log=relay", "--binlog-format=ROW", "--log-slave-updates"}
	case MySQL80:
		return []string{"--log-bin=binlog", "--relay-log=relay"}
	default:
		return []string{"--log-bin=binlog", "--relay-log=relay", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
	}
}
