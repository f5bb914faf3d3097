// Command go-zero prints the city that go-zero's cache gives for each index of an account, or "none".
//
//	go-zero ID MOBILE EMAIL TENANT NAME
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/zeromicro/go-zero/core/logx"
	"github.com/zeromicro/go-zero/core/stores/cache"
	"github.com/zeromicro/go-zero/core/stores/redis"
	"github.com/zeromicro/go-zero/core/stores/sqlc"
	"github.com/zeromicro/go-zero/core/stores/sqlx"
)

func main() {
	logx.Disable()
	nodes := cache.CacheConf{{RedisConf: redis.RedisConf{Host: os.Getenv("REDIS"), Type: redis.NodeType}, Weight: 100}}
	accounts := model{sqlc.NewConn(sqlx.NewMysql(os.Getenv("DSN")), nodes)}
	ctx := context.Background()
	show(accounts.byID(ctx, number(os.Args[1])))
	show(accounts.byMobile(ctx, os.Args[2]))
	show(accounts.byEmail(ctx, sql.NullString{String: os.Args[3], Valid: true}))
	show(accounts.byName(ctx, number(os.Args[4]), os.Args[5]))
}

func show(found account, err error) {
	switch {
	case errors.Is(err, sqlc.ErrNotFound):
		fmt.Println("none")
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println(found.City)
	}
}

func number(text string) int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	return value
}
