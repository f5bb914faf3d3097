//go:build record

// Command scenario leaves in Redis what an application's cacheaside client does. The recorder builds it inside the
// release's tree. Its arguments are the mode and the address of a Redis that refuses the application's own keys.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/cacheaside"
)

func main() {
	ctx := context.Background()
	client := redis.NewUniversalClient(&redis.UniversalOptions{IsClusterMode: os.Args[1] == "Cluster", Addrs: os.Args[2:]})

	orders, err := cacheaside.New[string](client, cacheaside.Options{StateID: "shop.shop", Rule: "order"})
	expect(err, nil)
	expect(orders.Invalidate(ctx, "order:4"), cacheaside.ErrNotInvalidated)
	expect(orders.Invalidate(ctx, "order:abc"), cacheaside.ErrNotInvalidated)

	// Of product's names only those of the copies are allowed. So many reads pick each of them.
	products, err := cacheaside.New[string](client, cacheaside.Options{StateID: "shop.shop", Rule: "product"})
	expect(err, nil)
	for range 100 {
		_, err = products.Get(ctx, "product:4", func(context.Context) (string, error) { return "cached", nil })
		expect(err, nil)
	}

	carts, err := cacheaside.New[map[string]int](client, cacheaside.Options{})
	expect(err, nil)
	backlog := carts.WriteBehind("carts")
	expect(backlog.Put(ctx, "cart:bob", map[string]int{"tea": 1}), nil)
	expect(backlog.Put(ctx, "cart:ann", map[string]int{"jam": 2}), nil)
	expect(backlog.Put(ctx, "cart:bob", map[string]int{"tea": 3}), nil)
}

func expect(err, want error) {
	if !errors.Is(err, want) {
		log.Fatalf("got %v, want %v", err, want)
	}
}
