package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

type proposal struct {
	Sampled, Explained int
	Guessed            bool
	Protect            []string
	Rules              []struct {
		Table, TablePattern, Query string
		Joined                     []string
		Pages                      *struct{ From, To int }
		Keys                       []struct {
			Template             string
			Explains, WithoutRow int
		}
	}
	Unexplained []struct {
		Form    string
		Keys    int
		Choices []string
	}
}

func (p proposal) lines() (lines []string) {
	for _, rule := range p.Rules {
		for _, key := range rule.Keys {
			lines = append(lines, fmt.Sprintf("%s%s %s %d+%d", rule.Table, rule.TablePattern, key.Template, key.Explains, key.WithoutRow))
		}
	}
	for _, group := range p.Unexplained {
		lines = append(lines, fmt.Sprint("unexplained ", group.Form, " ", group.Keys))
	}
	return lines
}

func (s *shop) initArgs(more ...string) []string {
	s.env = append(s.env, "MYSQL_PWD="+testbed.Password)
	return append([]string{"init", "--mysql", s.mysql.Address, "--database", s.database, "--user", testbed.User}, more...)
}

func TestInitMatchesKeysWithRows(t *testing.T) {
	s := newShop(t)
	// Every table has the ids 1 to 50, so the numbers alone tell nothing.
	s.sql(`CREATE TABLE users(id INT PRIMARY KEY, tenant_id INT, name VARCHAR(20), email VARCHAR(60) UNIQUE, UNIQUE(tenant_id, name));
		CREATE TABLE role_user(id INT PRIMARY KEY, user_id INT, KEY(user_id));
		CREATE TABLE orders(id INT PRIMARY KEY, user_id INT, KEY(user_id));
		CREATE TABLE categories(id INT PRIMARY KEY, title VARCHAR(20));
		CREATE TABLE device(id BINARY(16) PRIMARY KEY);
		CREATE TABLE invoice_0(id INT PRIMARY KEY); CREATE TABLE invoice_1(id INT PRIMARY KEY);
		INSERT INTO users SELECT id, id % 3 + 70, CONCAT('n', id), CONCAT('First.Last', id, '@example.com') FROM product;
		INSERT INTO role_user SELECT id, id FROM product; INSERT INTO orders SELECT id, id % 20 + 1 FROM product;
		INSERT INTO categories SELECT id, CONCAT('title ', id, '.') FROM product;
		INSERT INTO device SELECT UNHEX(CONCAT('abcdef00000040008000', LPAD(id, 12, '0'))) FROM product;
		INSERT INTO invoice_0 SELECT id FROM product WHERE id % 2 = 0; INSERT INTO invoice_1 SELECT id FROM product WHERE id % 2 = 1`)
	s.fill(":1:product:%d", 1, 53)
	s.fill("sku:A-%d", 1, 9)
	s.fill(":1:product:sku:A-%d", 1, 20)
	s.fill("user_%d", 1, 10)
	s.fill("user:email:first.last%d@example.com", 1, 10)
	s.fill("user:%d:orders", 1, 10)
	s.fill("user:%d:session", 1, 10)
	s.fill("device/abcdef00-0000-4000-8000-%012d", 1, 10)
	s.fill("invoice:%d", 1, 10)
	s.fill("brand:%d", 2, 2)
	s.fill("session:%d", 1, 30)
	s.fill("views:%d", 1, 10)
	s.fill("\xac\xed\x00\n%d", 1, 2)
	for id := 1; id <= 10; id++ {
		s.redis.Do(t, "SET", fmt.Sprintf("users::SimpleKey [%d, n%d]", id%3+70, id), "cached")
		s.redis.Do(t, "SET", fmt.Sprintf("t%d:order:%d", id%20+1, id), "cached")
		s.redis.Do(t, "SET", fmt.Sprintf("c:%d", id), fmt.Sprintf(`{"title": "title %d."}`, id))
	}

	file := filepath.Join(t.TempDir(), "shop.yaml")
	var p proposal
	s.requireUnchanged(func() { p = runJSON[proposal](s, fine, s.initArgs("--redis", s.redis.Address, "--write", file)...) })
	require.ElementsMatch(t, []string{
		"product :1:product:#{id} 50+3", "product :1:product:sku:#{sku} 20+0", "product sku:#{sku} 9+0", "brand brand:#{id} 1+0",
		"users user_#{id} 10+0", "users user:email:#{lower(email)} 10+0", "users users::SimpleKey [#{tenant_id}, #{name}] 10+0",
		"orders user:#{user_id}:orders 10+0", "orders t#{user_id}:order:#{id} 10+0", "categories c:#{id} 10+0",
		"device device/#{uuid(id)} 10+0", "invoice_[0-9]+ invoice:#{id} 10+0",
		"unexplained session:* 30", "unexplained user:*:session 10", "unexplained views:* 10", `unexplained "\xac\xed\x00\n*" 2`,
	}, p.lines())
	require.Equal(t, []int{215, 160}, []int{p.Sampled, p.Explained})
	require.Equal(t, []string{"session:*"}, p.Protect)

	info, err := os.Stat(file)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	s.run(fine, "check", "-f", file)
	require.Contains(t, s.run(failed, "init", "-f", file, "--write", file), "file exists")
	again := filepath.Join(t.TempDir(), "again.yaml")
	s.run(fine, "init", "-f", file, "--write", again)
	s.run(fine, "check", "-f", again)
	s.run(fine, "init", "-f", file)
}

func TestInitSaysWhenItOnlyGuesses(t *testing.T) {
	s := newShop(t)
	file := filepath.Join(t.TempDir(), "shop.yaml")
	p := runJSON[proposal](s, fine, s.initArgs("--write", file)...)
	require.True(t, p.Guessed)
	require.Equal(t, []string{"brand brand:#{id} 0+0", "product product:#{id} 0+0"}, p.lines())
	s.run(fine, "check", "--offline", "--strict", "-f", file)

	s.fill("views:%d", 1, 10)
	shown := s.run(badNews, s.initArgs("--redis", s.redis.Address)...)
	require.Contains(t, shown, "GUESSES")
	require.Contains(t, shown, "views:*  (its values are also in")
	require.Contains(t, s.run(failed, s.initArgs("--user", "nobody")...), "MYSQL_PWD")
}

func TestInitCheckAndExplainReadEveryMasterOfACluster(t *testing.T) {
	s, cluster := newShop(t), testbed.StartCluster(t, 3, 0)
	for id := 1; id <= 30; id++ {
		require.NoError(t, cluster.Client.Set(t.Context(), fmt.Sprint("product:", id), "cached", 0).Err())
	}
	file := filepath.Join(t.TempDir(), "shop.yaml")
	p := runJSON[proposal](s, fine, s.initArgs("--redis", cluster.Nodes[0].Address, "--redis-cluster", "--write", file)...)
	require.Equal(t, []string{"product product:#{id} 30+0"}, p.lines())
	require.Empty(t, s.check(fine, "-f", file))
	require.Contains(t, squeezed(s.run(fine, "explain", "-f", file, "product", "30")), "product:30 cached")
	require.Contains(t, s.run(failed, s.initArgs("--redis", cluster.Nodes[0].Address)...), "--redis-cluster")
}
