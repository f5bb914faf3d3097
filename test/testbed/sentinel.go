package testbed

import (
	"context"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
)

const (
	masterName    = "cache"
	sentinelCount = 3
)

// Sentinel is a master and a replica under three sentinels, which fail over when the master is silent for 3 s.
type Sentinel struct {
	// Nodes are the two data servers. The first starts as master.
	Nodes     []*Redis
	Sentinels []*Redis
	// Client follows the master.
	Client *redis.Client
}

// StartSentinel starts the servers. The flags are for every one of them, so a password or TLS covers the sentinels too.
func StartSentinel(t T, flags ...string) *Sentinel {
	t.Helper()
	master := StartRedis(t, flags...)
	s := &Sentinel{Nodes: []*Redis{master, master.StartReplica(t, flags...)}}
	for range sentinelCount {
		s.Sentinels = append(s.Sentinels, startSentinelOf(t, master, flags))
	}
	options := master.Client.Options()
	s.Client = redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: masterName, SentinelAddrs: addresses(s.Sentinels), Protocol: 2,
		Password: options.Password, SentinelPassword: options.Password, TLSConfig: options.TLSConfig,
	})
	t.Cleanup(func() { s.Client.Close() })
	Eventually(t, "the sentinels know each other and the replica", func() bool {
		return !slices.ContainsFunc(s.Sentinels, func(sentinel *Redis) bool {
			view, _ := sentinel.Client.Do(context.Background(), "SENTINEL", "MASTER", masterName).StringSlice()
			return flagValue(view, "num-slaves") != "1" || flagValue(view, "num-other-sentinels") != "2"
		})
	})
	return s
}

func startSentinelOf(t T, master *Redis, flags []string) *Redis {
	t.Helper()
	watch := []string{
		"--sentinel", "monitor", masterName, loopback, Port(master.Address), "2",
		"--sentinel", "down-after-milliseconds", masterName, "3000",
		"--sentinel", "failover-timeout", masterName, "3000",
	}
	if password := master.Client.Options().Password; password != "" {
		watch = append(watch, "--sentinel", "auth-pass", masterName, password)
	}
	sentinel := newRedis(t, AnyRedis, slices.Concat(flags, watch))
	sentinel.Args = append(sentinel.Args, "--sentinel")
	sentinel.Start(t)
	// At the usual periods, each failover would cost a test over ten seconds.
	sentinel.Do(t, "SENTINEL", "DEBUG", "info-period", 300, "publish-period", 300, "tilt-period", 1000)
	return sentinel
}

// Master waits until the sentinels agree on a node that is up and calls itself master, and returns it.
func (s *Sentinel) Master(t T) *Redis {
	t.Helper()
	var master *Redis
	Eventually(t, "the sentinels agree on a live master", func() bool {
		master = s.agreedMaster()
		return master != nil && master.info("role") == "master"
	})
	return master
}

func (s *Sentinel) agreedMaster() *Redis {
	votes := map[string]bool{}
	for _, sentinel := range awake(s.Sentinels) {
		named, err := sentinel.Client.Do(context.Background(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", masterName).StringSlice()
		if err == nil {
			votes[net.JoinHostPort(named[0], named[1])] = true
		}
	}
	for _, node := range s.Nodes {
		if len(votes) == 1 && votes[node.Address] {
			return node
		}
	}
	return nil
}

// Failover has the sentinels promote the replica. It returns the new master once the old one follows it.
func (s *Sentinel) Failover(t T) *Redis {
	t.Helper()
	old := s.Master(t)
	for _, node := range s.Nodes {
		if node != old {
			node.awaitInStep(t)
		}
	}
	// A sentinel refuses while its view of the replica is old, and gives up on a failover that is slow.
	Eventually(t, "the sentinels fail over", func() bool {
		master := s.agreedMaster()
		if master == old {
			awake(s.Sentinels)[0].Client.Do(context.Background(), "SENTINEL", "FAILOVER", masterName)
		}
		return master != nil && master != old
	})
	old.awaitInStep(t)
	return s.Master(t)
}

// Spec describes the servers to a policy.
func (s *Sentinel) Spec() v1alpha1.Redis {
	return v1alpha1.Redis{
		Mode: v1alpha1.RedisSentinel, Addresses: addresses(s.Sentinels), Sentinel: &v1alpha1.Sentinel{MasterName: masterName},
	}
}

func addresses(servers []*Redis) []string {
	var all []string
	for _, server := range servers {
		all = append(all, server.Address)
	}
	return all
}

func awake(servers []*Redis) []*Redis {
	return slices.DeleteFunc(slices.Clone(servers), func(server *Redis) bool { return !server.Awake() })
}
