//go:build clients

package clients_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const (
	boot3 = "3.5.16"
	boot4 = "4.2.0"
)

var springs = []starter{spring(boot3, "lettuce"), spring(boot3, "jedis"), spring(boot4, "lettuce"), spring(boot4, "jedis")}

// jvmOf returns the launcher of one release of Boot, which starts an application for /start.
func jvmOf(t testing.TB, boot, flag string) *app {
	classPath := builtSpringApp(t, boot)
	return testbed.Share(t, "a JVM of Boot "+boot+flag, func(t testbed.T) *app {
		address, jvm := testbed.FreeAddress(t), testbed.NewServer(t, testbed.Tool(t, "jdk", "java"))
		launcher := &app{name: "the launcher", url: "http://" + address, logs: jvm.Logs}
		jvm.Args = []string{flag, "-XX:+UseSerialGC", "-cp", classPath, "shop.Launcher", testbed.Port(address)}
		jvm.Answers(func(context.Context) error { return launcher.ping() })
		jvm.Start(t)
		return launcher
	})
}

func spring(boot, driver string) starter {
	return func(t testing.TB, s *shop, o options) *app {
		a, err := startSpring(t, s, boot, driver, springFlags(o)...)
		require.NoError(t, err)
		return a
	}
}

func springFlags(o options) []string {
	flags := []string{"spring.cache.redis.key-prefix=:1:", "spring.cache.redis.time-to-live=5m", "shop.cache=" + o.springCache}
	if o.digits {
		flags[2] = "shop.cache=digits"
	}
	if !o.stock {
		flags = append(flags, "unstale.policy="+stateID, fmt.Sprintf("unstale.lease-ttl=%dms", o.life().Milliseconds()),
			fmt.Sprint("unstale.fill-after-commit=", o.fillAfterCommit))
	}
	if o.bound > 0 {
		flags = append(flags, fmt.Sprintf("unstale.max-staleness=%.0fs", o.bound.Seconds()))
	}
	if o.loads > 0 {
		flags = append(flags, fmt.Sprint("unstale.max-uncached-loads=", o.loads))
	}
	return flags
}

func startSpring(t testing.TB, s *shop, boot, driver string, flags ...string) (*app, error) {
	tuning := quickJVM
	if _, measuring := t.(*testing.B); measuring {
		tuning = "-XX:+TieredCompilation"
	}
	launcher, address := jvmOf(t, boot, tuning), testbed.FreeAddress(t)
	flags = append(flags, "shop.port="+testbed.Port(address), "spring.main.banner-mode=off",
		"spring.datasource.url=jdbc:mysql://"+s.mysql.Address+"/"+s.database, "spring.datasource.hikari.minimum-idle=0",
		"spring.datasource.username="+appUser, "spring.datasource.password="+appUser,
		"spring.data.redis.client-type="+driver, "spring.data.redis.timeout=10s", "spring.data.redis.repositories.enabled=false")
	switch nodes := strings.Join(s.target.Addresses, ","); s.target.Mode {
	case v1alpha1.RedisCluster:
		flags = append(flags, "spring.data.redis.cluster.nodes="+nodes)
	case v1alpha1.RedisSentinel:
		flags = append(flags, "spring.data.redis.sentinel.nodes="+nodes, "spring.data.redis.sentinel.master="+s.target.Sentinel.MasterName)
	default:
		flags = append(flags, "spring.data.redis.url=redis://"+nodes)
	}
	if _, err := launcher.try("start", "", "name", address, "flags", "--"+strings.Join(flags, " --")); err != nil {
		return nil, err
	}
	t.Cleanup(func() { launcher.do(t, "stop", "", "name", address) })
	a := &app{
		name: "Boot " + boot + " on " + driver, url: "http://" + address, logs: launcher.logs,
		reads:     []string{"get", "sync", "transactional", "nested", "twice"},
		openEnded: []string{"twice"},
		evictions: []string{"evict", "evict_first", "clear", "clear_first", "put"},
	}
	if driver == "lettuce" { // Spring has no asynchronous cache on Jedis
		a.reads = append(a.reads, "future", "mono")
	}
	return a, nil
}
