//go:build clients

package clients_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// django is one way to run the Django application.
type django struct {
	toolset           string
	djangoRedis, asgi bool
}

var (
	nativeDjangos = []starter{django{toolset: "django5", asgi: true}.start, django{toolset: "django6"}.start}
	// Of the two, only django-redis can follow sentinels, and neither can use a Cluster.
	redisDjangos = []starter{django{toolset: "django5", djangoRedis: true}.start, django{toolset: "django6", djangoRedis: true, asgi: true}.start}
)

type dict = map[string]any

// cache is the entry of CACHES. It names no policy, so the client finds the policy itself.
func (d django) cache(s *shop, o options) dict {
	cache := dict{"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": "redis://" + s.target.Addresses[0]}
	ours := "unstale_django.RedisCache"
	if d.djangoRedis {
		cache["BACKEND"], ours = "django_redis.cache.RedisCache", "unstale_django.django_redis.RedisCache"
	}
	if s.target.Mode == v1alpha1.RedisSentinel {
		var sentinels [][]string
		for _, address := range s.target.Addresses {
			sentinels = append(sentinels, []string{"127.0.0.1", testbed.Port(address)})
		}
		cache["LOCATION"] = "redis://" + s.target.Sentinel.MasterName
		cache["OPTIONS"] = dict{
			"CLIENT_CLASS": "django_redis.client.SentinelClient", "CONNECTION_FACTORY": "django_redis.pool.SentinelConnectionFactory",
			"SENTINELS": sentinels,
		}
	}
	if o.stock {
		return cache
	}
	unstale := dict{"LEASE_TTL": o.life().Seconds(), "FILL_AFTER_COMMIT": o.fillAfterCommit}
	if o.bound > 0 {
		unstale["MAX_STALENESS"] = o.bound.Seconds()
	}
	if o.loads > 0 {
		unstale["MAX_UNCACHED_LOADS"], unstale["POLICY"] = o.loads, stateID
	}
	cache["BACKEND"], cache["UNSTALE"] = ours, unstale
	return cache
}

func (d django) start(t testing.TB, s *shop, o options) *app {
	cache, err := json.Marshal(d.cache(s, o))
	require.NoError(t, err)
	database, err := json.Marshal(dict{
		"ENGINE": "django.db.backends.mysql", "HOST": "127.0.0.1", "PORT": testbed.Port(s.mysql.Address), "NAME": s.database,
		"USER": appUser, "PASSWORD": appUser,
	})
	require.NoError(t, err)
	source, err := os.ReadFile("testdata/django/shop.py")
	require.NoError(t, err)

	address, server := testbed.FreeAddress(t), testbed.NewServer(t, testbed.Tool(t, d.toolset, "python"))
	server.Args = []string{server.Write(t, "shop.py", string(source))}
	server.Env = []string{
		"PYTHONPATH=" + installedDjangoClient(t), "PORT=" + testbed.Port(address), "CACHE=" + string(cache), "DATABASE=" + string(database),
		fmt.Sprint("ASGI=", d.asgi), fmt.Sprint("DIGITS=", o.digits),
	}
	a := &app{
		name: d.toolset, url: "http://" + address, prefix: "shop::", logs: server.Logs,
		reads:     []string{"get", "add", "twice", "many", "get_or_set", "async/aget", "async/amany", "async/aget_or_set", "async/siblings"},
		openEnded: []string{"async/siblings"},
		evictions: []string{"evict", "evict_many", "evict_by_timeout", "put"},
	}
	if d.djangoRedis {
		a.name, a.evictions = a.name+" on django-redis", append(a.evictions, "clear")
	}
	if d.toolset == "django5" && d.asgi {
		a.openEnded = a.reads // Django 5 ends a request outside the task of its view
	}
	if o.stock {
		// The stock method calls its default on the event loop, where Django allows no query.
		a.reads = slices.DeleteFunc(slices.Clone(a.reads), func(action string) bool { return action == "async/aget_or_set" })
	}
	server.Answers(func(context.Context) error { return a.ping() })
	server.Start(t)
	return a
}
