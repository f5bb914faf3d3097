//go:build frameworks

package frameworks_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestGoZeroReadsWhatSQLWrote(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "go-zero")
	run(t, []string{"go", "build", "-C", "testdata/go-zero", "-ldflags=-s", "-o", program})
	shop := newRecipe(t)
	shop.mysql.Exec(t, shop.database, `CREATE TABLE user_account (id BIGINT PRIMARY KEY, mobile VARCHAR(20) NOT NULL UNIQUE,
			email VARCHAR(50) UNIQUE, tenant_id BIGINT NOT NULL, name VARCHAR(50) NOT NULL, city VARCHAR(50) NOT NULL, UNIQUE (tenant_id, name));
		INSERT INTO user_account VALUES (43, '5550143', 'bob@example.com', 7, 'bob', 'Bern')`)
	shop.start(t, "go-zero")
	// cities returns the account's city as found by ID, by mobile, by email address, and by tenant and name.
	cities := func(account string) string {
		return strings.Join(run(t, append([]string{program}, strings.Fields(account)...), "REDIS="+shop.redis.Address,
			fmt.Sprintf("DSN=%s:%s@tcp(%s)/%s", testbed.User, testbed.Password, shop.mysql.Address, shop.database)), " ")
	}
	const ann, bob = "42 5550142 ann@example.com 7 dr:ann", "43 5550143 bob@example.com 7 bob"
	require.Equal(t, "Bern Bern Bern Bern", cities(bob))
	shop.mysql.Exec(t, shop.database, "SET sql_log_bin = 0; UPDATE user_account SET city = 'unseen'")

	before := cities(ann)
	require.Equal(t, "none none none none", before)
	change := func(sql, want string) {
		shop.change(t, sql, func() { require.Equal(t, before, cities(ann), "without unstale: %s", sql) })
		require.Equal(t, want, cities(ann), sql)
		before = want
	}
	change("INSERT INTO user_account VALUES (42, '5550142', 'ann@example.com', 7, 'dr:ann', 'Oslo')", "Oslo Oslo Oslo Oslo")
	change("UPDATE user_account SET city = 'Rome' WHERE id = 42", "Rome Rome Rome Rome")
	change("UPDATE user_account SET mobile = '5550199' WHERE id = 42", "Rome none Rome Rome")
	change("UPDATE user_account SET email = NULL WHERE id = 42", "Rome none none Rome")
	change("UPDATE user_account SET tenant_id = 8, mobile = '5550142' WHERE id = 42", "Rome Rome none none")
	change("DELETE FROM user_account WHERE id = 42", "none none none none")
	require.Equal(t, "Bern Bern Bern Bern", cities(bob), "the neighbour stays cached")

	change("TRUNCATE user_account; SET sql_log_bin = 0; INSERT INTO user_account VALUES (42, '5550142', 'ann@example.com', 7, 'dr:ann', 'Riga')",
		"Riga Riga Riga Riga")
}
