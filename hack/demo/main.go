// Command demo shows a cached value going stale without unstale, and being removed with it. Run it with make demo.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

const sample = "config/samples/shop.yaml"

func main() {
	flavor := flag.String("mysql", string(testbed.MySQL84), "the toolset of the database")
	kind := flag.String("redis", string(testbed.Redis8), "the toolset of the cache")
	flag.Parse()
	testbed.Program(func(t testbed.T) {
		t.Cleanup(func() { fmt.Println("\nThe servers are stopped and their files removed.") })
		fmt.Printf("Starting %s and %s on loopback.\n", *flavor, *kind)
		shop{t, testbed.StartMySQL(t, testbed.Flavor(*flavor)), testbed.StartRedisKind(t, testbed.RedisKind(*kind))}.show()
	})
}

// shop is an application that caches each product's price under product:ID.
type shop struct {
	t     testbed.T
	mysql *testbed.MySQL
	redis *testbed.Redis
}

func (s shop) show() {
	s.mysql.Exec(s.t, "", `CREATE DATABASE shop;
		CREATE TABLE shop.product (id INT PRIMARY KEY, title VARCHAR(100), price DECIMAL(8, 2));
		INSERT INTO shop.product VALUES (42, 'Kettle', 30), (43, 'Teapot', 18)`)

	fmt.Println("\nWithout unstale")
	s.read(42, "30.00")
	s.read(43, "18.00")
	s.update("UPDATE product SET price = 25 WHERE id = 42")
	s.read(42, "30.00")

	fmt.Printf("\nWith unstale run, and the policy in %s\n", sample)
	unstale := testbed.StartUnstale(s.t, testbed.SampleYAML(s.t, sample, s.mysql, s.redis))
	unstale.AwaitReady(s.t)
	s.update("UPDATE product SET price = 20 WHERE id = 42")
	committed := time.Now()
	testbed.Eventually(s.t, "unstale removes product:42", func() bool { return s.redis.Do(s.t, "EXISTS", "product:42") == int64(0) })
	fmt.Printf("  redis  product:42 is gone, within %s of the commit\n", time.Since(committed).Round(time.Millisecond))
	s.read(42, "20.00")
	s.read(43, "18.00")
}

func (s shop) update(statement string) {
	s.mysql.Exec(s.t, "shop", statement)
	fmt.Println("  sql   ", statement)
}

// read gets a price as the application would, and fails the demo if it is not the expected one.
func (s shop) read(id int, expected string) {
	key := fmt.Sprintf("product:%d", id)
	actual := s.mysql.Value(s.t, "SELECT price FROM shop.product WHERE id = ?", id)
	price, err := s.redis.Client.Get(context.Background(), key).Result()
	remark := "from the cache"
	switch {
	case errors.Is(err, redis.Nil):
		price, remark = actual, "from the database, and now cached"
		s.redis.Do(s.t, "SET", key, price)
	case err != nil:
		s.t.Fatalf("reading %s: %v", key, err)
	case price != actual:
		remark += ": STALE, the database says " + actual
	}
	fmt.Printf("  app    %s costs %s, %s\n", key, price, remark)
	require.Equal(s.t, expected, price)
}
