// Package redisview looks at a Redis for the commands that people run. It never writes.
package redisview

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

const sampleStep = 1000

// View is a connection to every master.
type View struct {
	// Client finds the right master for each key.
	Client redis.UniversalClient

	masters   []*redis.Client
	connector *redisclient.Connector
}

// Open fails unless every master answers.
func Open(ctx context.Context, spec v1alpha1.Redis, store credentials.Store) (*View, error) {
	connector, err := redisclient.NewConnector(spec, store)
	if err != nil {
		return nil, err
	}
	v := &View{connector: connector}
	if v.Client, err = connector.Client(); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	greet := func(ctx context.Context, master *redis.Client) error {
		mu.Lock()
		v.masters = append(v.masters, master)
		mu.Unlock()
		if spec.Mode != v1alpha1.RedisCluster {
			if err := redisclient.CheckStandalone(ctx, master, connector.Addresses[0]); err != nil {
				return err
			}
		}
		return master.Ping(ctx).Err()
	}
	if cluster, ok := v.Client.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, greet)
	} else {
		err = greet(ctx, v.Client.(*redis.Client))
	}
	if err != nil {
		v.Close()
		return nil, v.Explain(err)
	}
	return v, nil
}

// Close ends every connection.
func (v *View) Close() { _ = v.Client.Close() }

// Explain adds the address and the fix to an error of Client's.
func (v *View) Explain(err error) *problem.Problem {
	return v.connector.Explain(strings.Join(v.connector.Addresses, ","), err)
}

// Info returns each master's INFO. That of a master which denies it is empty.
func (v *View) Info(ctx context.Context) []*redis.InfoCmd {
	var infos []*redis.InfoCmd
	for _, master := range v.masters {
		infos = append(infos, master.InfoMap(ctx))
	}
	return infos
}

// Sample returns up to limit of the application's keys, sorted. SCAN's order is that of a hash, so they are a fair sample.
func (v *View) Sample(ctx context.Context, limit int) (keys []string, err error) {
	for i, master := range v.masters {
		quota := limit * (i + 1) / len(v.masters)
		for cursor := uint64(0); len(keys) < quota; {
			var found []string
			if found, cursor, err = master.Scan(ctx, cursor, "", sampleStep).Result(); err != nil {
				return nil, v.Explain(err)
			}
			if keys = append(keys, found[:min(len(found), quota-len(keys))]...); cursor == 0 {
				break
			}
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, keyspace.Prefix) })
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// Probe runs the syncer's own probe, with a key of the policy's.
func (v *View) Probe(ctx context.Context, stateID string) error {
	if err := redisclient.Probe(ctx, v.Client, keyspace.State(stateID, "leader")); err != nil {
		return v.Explain(err)
	}
	return nil
}

// DeniesDelete says whether the user's ACL forbids deleting some keys that start with prefix.
func (v *View) DeniesDelete(ctx context.Context, stateID, prefix string) bool {
	const script = "return redis.acl_check_cmd('UNLINK', ARGV[1]) and 1 or 0"
	allowed, err := v.Client.Eval(ctx, script, []string{keyspace.State(stateID, "leader")}, prefix+rand.Text()).Int()
	return err == nil && allowed == 0
}

// Grants are the ACL rules for unstale's own keys.
func (v *View) Grants() string { return v.connector.Grants() }
