package simredis

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/simulation/simnet"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// connect dials an address of a simulated Redis.
func connect(t *testing.T, r *Redis, address string) *redis.Conn {
	client := redis.NewClient(&redis.Options{Protocol: 2, MaxRetries: -1, DisableIdentity: true, Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(simnet.Link).Dial(ctx, new(simnet.Process), func(socket *simnet.Socket) { r.Serve(address, socket) })
	}})
	t.Cleanup(func() { client.Close() })
	return client.Conn()
}

func connectReal(t *testing.T, server *testbed.Redis) *redis.Conn {
	client := redis.NewClient(&redis.Options{Addr: server.Address, Protocol: 2, MaxRetries: -1})
	t.Cleanup(func() { client.Close() })
	return client.Conn()
}

// ask gives the reply to a command, of an error only its code. A script stands between bars.
func ask(t *testing.T, conn *redis.Conn, command string) any {
	var words []any
	for i, part := range strings.Split(command, "|") {
		if i%2 == 1 {
			words = append(words, part)
			continue
		}
		for _, word := range strings.Fields(part) {
			words = append(words, word)
		}
	}
	reply, err := conn.Do(t.Context(), words...).Result()
	if err != nil {
		return "error " + strings.Fields(err.Error())[0]
	}
	return reply
}

func TestCommandsAnswerAsOnARealRedis(t *testing.T) {
	simulated := New("cache", 0)
	ours, theirs := connect(t, simulated, simulated.Shards()[0].Addresses()[0]), connectReal(t, testbed.StartRedis(t))
	for command := range strings.Lines(`GET a
		SET a 1
		SET a 2 NX PX 100000
		GET a
		TYPE a
		TYPE b
		EXISTS a b a
		PEXPIRE a 100000
		PEXPIRE b 1
		SCAN 0 MATCH a* COUNT 100
		HGET a f
		UNLINK a b
		HSET h f 1 g 2
		HSET h f 3
		HSETNX h f 4
		HSETNX h i 4
		HMGET h f x i
		HLEN h
		HKEYS h
		HSCAN h 0 COUNT 10
		HDEL h f g i x
		EXISTS h
		ZADD z +inf last
		ZADD z 2 b
		ZADD z 1 a
		ZADD z 1700000000000 a
		ZCARD z
		ZSCORE z a
		ZSCORE z x
		ZRANGE z -1 -1 WITHSCORES
		ZRANGE z -inf 1700000000000 BYSCORE LIMIT 0 1 WITHSCORES
		ZREMRANGEBYRANK z 0 -101
		ZREMRANGEBYRANK z 0 -3
		ZREM z a
		XINFO GROUPS s
		XLEN s
		XGROUP CREATE s g 0 MKSTREAM
		EVAL |return redis.call('XINFO', 'GROUPS', 's')[1][2]| 0
		XREVRANGE s + - COUNT 1
		XADD s 5-1 k v
		XADD s 6-0 k w
		XREAD COUNT 1 BLOCK 1 STREAMS s 5-1
		XREAD COUNT 1 BLOCK 1 STREAMS s 6-0
		XACK s g 5-1
		XREADGROUP GROUP g c COUNT 1 STREAMS s >
		XAUTOCLAIM s g c 100000 0 COUNT 5
		XAUTOCLAIM s g c 0 0 COUNT 5
		XREADGROUP GROUP g c COUNT 5 STREAMS s >
		XREADGROUP GROUP g c COUNT 5 STREAMS s >
		XACK s g 5-1
		XACK s g 5-1
		XDEL s 5-1
		XREVRANGE s + - COUNT 1
		DBSIZE
		EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0
		EVAL |return 1| 0
		EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0
		EVAL |return {KEYS[1], ARGV[1], 2.5, false, true, redis.call('GET', KEYS[1]), redis.sha1hex('x')}| 1 none x
		EVAL |return redis.call('TYPE', 'z').ok .. string.format(' %d', 1700000000000) .. tostring(tonumber(false))| 0
		EVAL |redis.call('SET', 'n', 1700000000000 + 5) return redis.call('GET', 'n')| 0
		EVAL |redis.call('HGET', 'z', 'f') return 1| 0
		EVAL |return redis.pcall('HGET', 'z', 'f').err and 1| 0
		EVAL |local o = cjson.decode(cjson.encode(cjson.decode('{"a":1,"b":"x","c":true}'))) return {o.a, o.b, o.c}| 0`) {
		require.Equal(t, ask(t, theirs, command), ask(t, ours, command), command)
	}
}

func TestAMovingSlotRedirectsAsInARealCluster(t *testing.T) {
	cluster, simulated := testbed.StartCluster(t, 3, 0), New("cache", 3)
	for _, key := range []string{"plain", "a{tag}b", "a{}b{c}", "{open", "\xff{\x00}"} {
		require.Equal(t, cluster.Slot(t, key), Slot(key), key)
	}
	slot := Slot("{k}")
	owner := cluster.MasterOf(t, "{k}")
	importer := cluster.Nodes[slices.IndexFunc(cluster.Nodes, func(node *testbed.Redis) bool { return node != owner })]
	ourOwner := simulated.slots.owners[slot]
	ourImporter := simulated.shards[slices.IndexFunc(simulated.shards, func(s *Shard) bool { return s != ourOwner })]
	theirs := map[string]*redis.Conn{"owner": connectReal(t, owner), "importer": connectReal(t, importer)}
	ours := map[string]*redis.Conn{"owner": connect(t, simulated, ourOwner.addresses[0]), "importer": connect(t, simulated, ourImporter.addresses[0])}
	compare := func(lines string) {
		for line := range strings.Lines(lines) {
			node, command, _ := strings.Cut(strings.TrimSpace(line), " ")
			require.Equal(t, ask(t, theirs[node], command), ask(t, ours[node], command), line)
		}
	}

	compare("owner SET {k}old 1\n importer GET {k}old\n owner EXISTS {k}old other")
	importer.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", owner.Do(t, "CLUSTER", "MYID"))
	owner.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", importer.Do(t, "CLUSTER", "MYID"))
	simulated.mu.Lock()
	simulated.slots.moving[slot] = ourImporter
	simulated.mu.Unlock()
	compare(`owner GET {k}old
		owner SET {k}new 2
		owner EXISTS {k}old {k}new
		owner EXISTS {k}new {k}other
		owner EVAL |return 1| 2 {k}old {k}new
		importer SET {k}new 2
		importer ASKING
		importer SET {k}new 2
		importer GET {k}new
		importer ASKING
		importer EXISTS {k}new {k}other
		importer ASKING
		importer UNLINK {k}other`)
}
