package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// lookalike is a schema whose columns have the same small numbers, with a warm cache.
type lookalike struct {
	schema string
	// cache holds queries, each of whose rows is a key and its value. The table n has the numbers from 1 to 400.
	cache []string
	// want has a line for each key of a rule, and for each group that is left to a person.
	want []string
}

var lookalikes = map[string]lookalike{
	"blog": {
		schema: `CREATE TABLE author(id INT PRIMARY KEY, name VARCHAR(40));
			CREATE TABLE article(id INT PRIMARY KEY, author_id INT, title VARCHAR(60), FOREIGN KEY(author_id) REFERENCES author(id));
			CREATE TABLE article_tag(id INT PRIMARY KEY, article_id INT, label VARCHAR(20), KEY(article_id));
			INSERT INTO author SELECT n, CONCAT('Writer ', LEFT(MD5(n), 6)) FROM n WHERE n <= 30;
			INSERT INTO article SELECT n, n * 7 % 30 + 1, CONCAT('On ', LEFT(MD5(-n), 8)) FROM n WHERE n <= 200;
			INSERT INTO article_tag SELECT n, n * 11 % 60 + 1, CONCAT('tag-', CRC32(n) % 12) FROM n WHERE n <= 180`,
		cache: []string{
			`SELECT CONCAT('article_tag:', article_id), CONCAT('[', GROUP_CONCAT(JSON_QUOTE(label)), ']') FROM article_tag GROUP BY 1`,
			`SELECT CONCAT('articles:page:', (id + 9) DIV 10), CONCAT('[', GROUP_CONCAT(JSON_QUOTE(title)), ']') FROM article GROUP BY 1`,
			`SELECT CONCAT('article:', a.id), JSON_OBJECT('title', title, 'by', name) FROM article a JOIN author w ON w.id = author_id`,
			`SELECT CONCAT('author:', id), JSON_OBJECT('name', name) FROM author`,
			`SELECT CONCAT('author:', author_id, ':titles'), GROUP_CONCAT(title) FROM article GROUP BY 1`,
			`SELECT CONCAT('articles:top:', n), (SELECT GROUP_CONCAT(title) FROM article WHERE id > 200 - n) FROM n WHERE n IN (3, 5, 10, 20)`,
		},
		want: []string{
			"article_tag article_tag:#{article_id}", "article articles:page:#{page} pages from 1",
			"article article:#{id} joins author.name", "author author:#{id}", "article author:#{author_id}:titles", "undecided articles:top:*",
		},
	},
	"messenger": {
		schema: `CREATE TABLE users(id INT PRIMARY KEY, nick VARCHAR(20));
			CREATE TABLE profile(id INT PRIMARY KEY, user_id INT UNIQUE, bio VARCHAR(60));
			CREATE TABLE message(id INT PRIMARY KEY, sender_id INT, recipient_id INT, body VARCHAR(60), KEY(sender_id), KEY(recipient_id));
			CREATE TABLE follow(follower_id INT, followee_id INT, PRIMARY KEY(follower_id, followee_id), KEY(followee_id));
			CREATE TABLE setting(id INT PRIMARY KEY, user_id INT UNIQUE, theme VARCHAR(20));
			INSERT INTO users SELECT n, CONCAT('u', LEFT(MD5(n), 6)) FROM n WHERE n <= 40;
			INSERT INTO profile SELECT n, 41 - n, CONCAT('Likes ', LEFT(MD5(-n), 8)) FROM n WHERE n <= 40;
			INSERT INTO message SELECT n, CRC32(n) % 40 + 1, n % 40 + 1, CONCAT('Hello ', LEFT(SHA1(n), 8)) FROM n;
			INSERT IGNORE INTO follow SELECT CRC32(-n) % 40 + 1, n % 40 + 1 FROM n WHERE n <= 160;
			INSERT INTO setting SELECT n, n, CONCAT('theme-', LEFT(MD5(n * 3), 5)) FROM n WHERE n <= 40`,
		cache: []string{
			`SELECT CONCAT('profile:', user_id), JSON_OBJECT('bio', bio) FROM profile`,
			`SELECT CONCAT('messages:', recipient_id), GROUP_CONCAT(body) FROM message GROUP BY 1`,
			`SELECT CONCAT('sent:', sender_id), GROUP_CONCAT(body) FROM message GROUP BY 1`,
			`SELECT CONCAT('follow:', followee_id), CONCAT('[', GROUP_CONCAT(follower_id), ']') FROM follow GROUP BY 1`,
			`SELECT CONCAT('setting:', user_id), theme FROM setting`,
			`SELECT CONCAT('user:', id), CONCAT('seen from ', LEFT(SHA1(-id), 4)) FROM users`,
		},
		want: []string{
			"profile profile:#{user_id}", "message messages:#{recipient_id}", "message sent:#{sender_id}", "follow follow:#{followee_id}",
			"undecided setting:*", "undecided user:*",
		},
	},
	"forum": {
		schema: `CREATE TABLE event(id INT PRIMARY KEY, starts_at DATETIME); CREATE TABLE country(id INT PRIMARY KEY, code CHAR(2));
			CREATE TABLE ticket(id INT PRIMARY KEY, holder VARCHAR(20), event_id INT, country_id INT);
			CREATE TABLE node(id INT PRIMARY KEY, name VARCHAR(20), parent_id INT, FOREIGN KEY(parent_id) REFERENCES node(id));
			CREATE TABLE post(id INT PRIMARY KEY, title VARCHAR(20));
			CREATE TABLE reply(id INT PRIMARY KEY, post_id INT, body VARCHAR(20), KEY(post_id));
			CREATE TABLE mail(id INT PRIMARY KEY, sender_id INT, recipient_id INT, body VARCHAR(20), KEY(sender_id), KEY(recipient_id));
			INSERT INTO event SELECT n, '2026-03-01 19:00' + INTERVAL n DAY FROM n WHERE n <= 20;
			INSERT INTO country VALUES (1, 'DE'), (2, 'FR'), (3, 'US');
			INSERT INTO ticket SELECT n, CONCAT('Guest ', LEFT(MD5(n), 6)), n % 20 + 1, n % 3 + 1 FROM n WHERE n <= 60;
			INSERT INTO node SELECT n, CONCAT('Node ', LEFT(MD5(-n), 6)), IF(n < 5, NULL, n DIV 5) FROM n WHERE n <= 90 ORDER BY n;
			INSERT INTO post SELECT n, CONCAT('Post ', LEFT(SHA1(n), 6)) FROM n WHERE n <= 60;
			INSERT INTO reply SELECT n, n % 40 + 1, CONCAT('Re ', LEFT(SHA1(-n), 6)) FROM n WHERE n <= 100;
			INSERT INTO mail SELECT n, CRC32(n) % 60 + 1, CRC32(-n) % 59 + 1, CONCAT('Dear ', LEFT(MD5(n * 1000), 6)) FROM n`,
		cache: []string{
			`SELECT CONCAT('ticket:', t.id), JSON_OBJECT('holder', holder, 'startsAt', starts_at, 'from', code)
				FROM ticket t JOIN event e ON e.id = event_id JOIN country c ON c.id = country_id`,
			`SELECT CONCAT('node:', id), JSON_OBJECT('name', name, 'children', (SELECT JSON_ARRAYAGG(name) FROM node WHERE parent_id = p.id)) FROM node p`,
			`SELECT CONCAT('post:', id), JSON_OBJECT('title', title, 'replies', (SELECT JSON_ARRAYAGG(body) FROM reply WHERE post_id = p.id)) FROM post p`,
			`SELECT CONCAT('box:', n), (SELECT JSON_ARRAYAGG(body) FROM mail WHERE n IN (sender_id, recipient_id)) FROM n WHERE n < 60`,
			`SELECT CONCAT('posts:after:', (id - 1) DIV 10 * 10 + 1), JSON_ARRAYAGG(title) FROM post GROUP BY 1`,
		},
		want: []string{
			"ticket ticket:#{id} joins event.starts_at country.code", "node node:#{id} joins rows of node", "post post:#{id} joins rows of reply",
			"mail box:#{sender_id}", "mail box:#{recipient_id}", "undecided posts:after:*",
		},
	},
	"warehouse": {
		schema: `CREATE TABLE maker(id INT PRIMARY KEY, name VARCHAR(20));
			CREATE TABLE item(id INT PRIMARY KEY, maker_id INT, name VARCHAR(30), KEY(maker_id));
			CREATE TABLE item_archive(id INT PRIMARY KEY, name VARCHAR(30));
			CREATE TABLE stock(id INT PRIMARY KEY, item_id INT UNIQUE, quantity INT);
			CREATE TABLE orders(id INT PRIMARY KEY, number INT UNIQUE, customer_id INT, total DECIMAL(8, 2), KEY(customer_id));
			CREATE TABLE order_line(id INT PRIMARY KEY, order_id INT, item_id INT, note VARCHAR(20), KEY(order_id), KEY(item_id));
			INSERT INTO maker SELECT n, CONCAT('Maker ', LEFT(MD5(n), 5)) FROM n WHERE n <= 12;
			INSERT INTO item SELECT n, n % 12 + 1, CONCAT('Part ', n) FROM n WHERE n <= 100;
			INSERT INTO item_archive SELECT n, CONCAT('Part ', n + 100) FROM n WHERE n <= 100;
			INSERT INTO stock SELECT n, n * 37 % 100 + 1, CRC32(n) % 500 FROM n WHERE n <= 100;
			INSERT INTO orders SELECT n, n % 80 + 1, n % 20 + 1, CRC32(n) % 90000 / 100 FROM n WHERE n <= 80;
			INSERT INTO order_line SELECT n, n % 80 + 1, CRC32(n) % 100 + 1, CONCAT('line ', LEFT(MD5(n), 6)) FROM n WHERE n <= 240`,
		cache: []string{
			`SELECT CONCAT('stock:', item_id), quantity FROM stock`,
			`SELECT CONCAT('item:', id), CONCAT('a:1:{s:4:"name";s:', LENGTH(name), ':"', name, '";}') FROM item`,
			`SELECT CONCAT('order:', number), JSON_OBJECT('total', total) FROM orders`,
			`SELECT CONCAT('order_line:', order_id), GROUP_CONCAT(note, ' ', i.name, ' ', m.name)
				FROM order_line JOIN item i ON i.id = item_id JOIN maker m ON m.id = maker_id GROUP BY 1`,
			`SELECT CONCAT('maker:', maker_id, ':items:page:', (id + 47) DIV 48), GROUP_CONCAT(name) FROM item GROUP BY 1`,
			`SELECT CONCAT('orders:day:', n), CRC32(-n) % 9000 FROM n WHERE n <= 31`,
		},
		want: []string{
			"stock stock:#{item_id}", "item item:#{id}", "orders order:#{number}", "order_line order_line:#{order_id} joins item.name maker.name",
			"item maker:#{maker_id}:items:page:#{page} pages from 1", "undecided orders:day:*",
		},
	},
}

func (l lookalike) open(t *testing.T, flavor testbed.Flavor) *shop {
	s := newShopOn(t, testbed.SharedMySQL(t, flavor))
	s.sql(`DROP TABLE product, brand; CREATE TABLE n(n INT);
		INSERT INTO n WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n < 400) SELECT n FROM s; ` + l.schema)
	for _, query := range l.cache {
		s.cache(query)
	}
	s.sql("DROP TABLE n")
	return s
}

func (p proposal) decisions() (lines []string) {
	for _, rule := range p.Rules {
		for _, key := range rule.Keys {
			line := rule.Table + " " + key.Template
			if rule.Query != "" {
				line += " joins " + strings.Join(rule.Joined, " ")
			}
			if rule.Pages != nil {
				line += fmt.Sprint(" pages from ", rule.Pages.From)
			}
			lines = append(lines, line)
		}
	}
	for _, group := range p.Unexplained {
		lines = append(lines, map[bool]string{true: "undecided ", false: "unexplained "}[len(group.Choices) > 0]+group.Form)
	}
	return lines
}

func TestInitGoesByTheValuesWhereColumnsLookAlike(t *testing.T) {
	for name, l := range lookalikes {
		for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
			t.Run(name+"/"+string(flavor), func(t *testing.T) {
				s, file := l.open(t, flavor), filepath.Join(t.TempDir(), "policy.yaml")
				p := runJSON[proposal](s, fine, s.initArgs("--redis", s.redis.Address, "--write", file)...)
				require.ElementsMatch(t, l.want, p.decisions())
				s.run(fine, "check", "-f", file)
				s.run(fine, "audit", "-f", file, "--settle", "0s")
			})
		}
	}
}

func TestInitNamesTheChoicesThatItCannotDecide(t *testing.T) {
	s := lookalikes["messenger"].open(t, testbed.AnyMySQL)
	shown := s.run(fine, s.initArgs("--redis", s.redis.Address)...)
	require.Regexp(t, `# +- \{name: setting, table: "setting", keys: \["setting:#\{id\}"\]\}`, shown)
	require.Regexp(t, `# +- \{name: setting, table: "setting", keys: \["setting:#\{user_id\}"\]\}`, shown)
}

func TestInitNamesTheMembersThatItCannotPlace(t *testing.T) {
	s := newShop(t)
	s.cache("SELECT CONCAT('product:', id), JSON_OBJECT('sku', sku, 'timesSold', CRC32(id), 'type', 'Product') FROM product")
	requireAll(t, s.run(fine, s.initArgs("--redis", s.redis.Address)...), "# No column was found for timesSold in", "Rule product may be incomplete")
}

func TestThePolicyFromInitDeletesTheKeysThatChange(t *testing.T) {
	s, file := lookalikes["blog"].open(t, testbed.AnyMySQL), filepath.Join(t.TempDir(), "policy.yaml")
	s.run(fine, s.initArgs("--redis", s.redis.Address, "--write", file)...)
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	unstale := testbed.StartUnstale(t, string(written))
	unstale.AwaitReady(t)
	deletedBy := func(statement string) []string {
		before := s.keys("a*")
		s.sql(statement)
		unstale.AwaitSettled(t, s.mysql)
		return without(before, s.keys("a*"))
	}
	require.Equal(t, []string{"article_tag:12"}, deletedBy("UPDATE article_tag SET label = 'new' WHERE id = 1"))
	require.Subset(t, deletedBy("UPDATE author SET name = 'Other' WHERE id = 8"), []string{"author:8", "article:1", "article:31"})
	require.Subset(t, deletedBy("DELETE FROM article WHERE id = 100"), []string{"article:100", "articles:page:10", "articles:page:20"})
}
