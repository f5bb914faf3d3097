package testbed

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
)

// RedisKind is a kind of Redis server, and the name of its toolset.
type RedisKind string

// The kinds.
const (
	Redis7 RedisKind = "redis7"
	Redis8 RedisKind = "redis8"
	Valkey RedisKind = "valkey"
)

var (
	// RedisKinds lists every kind. Give each a subtest.
	RedisKinds = []RedisKind{Redis7, Redis8, Valkey}
	// AnyRedis is what StartRedis, StartSentinel and StartCluster run: Redis8, where the run has it.
	AnyRedis = preferred(Redis8, Redis7, Valkey)
)

// The client reports every failed dial, and tests stop servers on purpose.
func init() { logging.Disable() }

// Redis is one server. It saves only when told to, so a restart returns to the last SAVE.
type Redis struct {
	*Process
	Address string
	// Client is the default user, with the password and the certificate that the flags call for.
	Client *redis.Client
}

// StartRedis starts a server of the test's own. Flags are separate words, as in "--maxmemory", "2mb".
func StartRedis(t T, flags ...string) *Redis {
	t.Helper()
	return StartRedisKind(t, AnyRedis, flags...)
}

// StartRedisKind is StartRedis for one kind of server.
func StartRedisKind(t T, kind RedisKind, flags ...string) *Redis {
	t.Helper()
	usual := []string{"--save", "", "--enable-debug-command", "local", "--repl-diskless-sync-delay", "0"}
	if password := flagValue(flags, "--requirepass"); password != "" {
		usual = append(usual, "--masterauth", password)
	}
	r := newRedis(t, kind, slices.Concat(usual, flags))
	r.Start(t)
	return r
}

func newRedis(t T, kind RedisKind, flags []string) *Redis {
	t.Helper()
	program := "redis-server"
	if kind == Valkey {
		program = "valkey-server"
	}
	r := &Redis{Address: FreeAddress(t)}
	options := redis.Options{Addr: r.Address, Password: flagValue(flags, "--requirepass"), Protocol: 2, ReadTimeout: Patience}
	listen := []string{"--bind", loopback, "--port", Port(r.Address)}
	if ca := flagValue(flags, "--tls-ca-cert-file"); ca != "" {
		options.TLSConfig = certificatesIn(filepath.Dir(ca)).ClientConfig(t)
		listen = []string{"--bind", loopback, "--port", "0", "--tls-port", Port(r.Address)}
	}
	r.Process = newProcess(t, Tool(t, string(kind), program), func(ctx context.Context) error { return ping(ctx, options) })
	// In a file, unlike on the command line, a server can record the role that a failover gives it.
	r.Args = []string{r.Write(t, "redis.conf", redisConfig(slices.Concat(listen, flags)))}
	r.Client = redis.NewClient(new(options))
	t.Cleanup(func() { r.Client.Close() })
	return r
}

func redisConfig(flags []string) string {
	var config strings.Builder
	for _, word := range flags {
		if name, ok := strings.CutPrefix(word, "--"); ok {
			config.WriteString("\n" + name)
		} else {
			config.WriteString(" " + strconv.Quote(word))
		}
	}
	return config.String() + "\n"
}

// ping has a client of its own, since a client that has failed to dial holds back for a while.
func ping(ctx context.Context, options redis.Options) error {
	options.MaxRetries, options.DialerRetries, options.ContextTimeoutEnabled = -1, 1, true
	client := redis.NewClient(&options)
	defer client.Close()
	err := client.Ping(ctx).Err()
	if _, refused := errors.AsType[redis.Error](err); refused && !redis.IsLoadingError(err) {
		return nil
	}
	return err
}

// StartReplica starts a replica with the given flags, and waits until it is in step.
func (r *Redis) StartReplica(t T, flags ...string) *Redis {
	t.Helper()
	replica := StartRedis(t, slices.Concat([]string{"--replicaof", loopback, Port(r.Address)}, flags)...)
	replica.awaitInStep(t)
	return replica
}

func (r *Redis) awaitInStep(t T) {
	t.Helper()
	Eventually(t, "the Redis replica is in step", func() bool { return r.info("master_link_status") == "up" })
}

// Spec describes the server to a policy.
func (r *Redis) Spec() v1alpha1.Redis {
	return v1alpha1.Redis{Mode: v1alpha1.RedisStandalone, Addresses: []string{r.Address}}
}

// Do runs a command that must succeed.
func (r *Redis) Do(t T, command ...any) any {
	t.Helper()
	reply, err := r.Client.Do(context.Background(), command...).Result()
	require.NoError(t, err, "%v on %s", command, r.Address)
	return reply
}

// info returns one field of INFO, or nothing while the server is down or frozen.
func (r *Redis) info(field string) string {
	if !r.Awake() {
		return ""
	}
	_, rest, _ := strings.Cut(r.Client.Info(context.Background()).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func flagValue(flags []string, name string) string {
	if i := slices.Index(flags, name); i >= 0 {
		return flags[i+1]
	}
	return ""
}
