package compat

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/unstale/unstale/test/testbed"
)

// redisKey is the content of a key, in a form that people can read and any server can load. Lifetimes are left out.
type redisKey struct {
	String string             `yaml:"string,omitempty"`
	Hash   map[string]string  `yaml:"hash,omitempty"`
	Sorted map[string]float64 `yaml:"sorted,omitempty"`
	Stream *redisStream       `yaml:"stream,omitempty"`
}

type redisStream struct {
	// Groups holds the ID of the last message that each group was given.
	Groups   map[string]string `yaml:"groups"`
	Messages []redisMessage    `yaml:"messages"`
}

type redisMessage struct {
	ID string `yaml:"id"`
	// Fields are names and values in turn, since their order is part of what was stored.
	Fields []string `yaml:"fields"`
}

// dumpKeys returns unstale's own keys.
func dumpKeys(t *testing.T, masters []*testbed.Redis) map[string]redisKey {
	keys := map[string]redisKey{}
	for _, master := range masters {
		for _, name := range master.Do(t, "KEYS", "unstale:*").([]any) {
			keys[name.(string)] = dumpKey(t, master, name.(string))
		}
	}
	return keys
}

func dumpKey(t *testing.T, server *testbed.Redis, name string) (key redisKey) {
	ctx := context.Background()
	switch kind := server.Do(t, "TYPE", name); kind {
	case "none": // it has expired since it was listed
	case "string":
		key.String = server.Client.Get(ctx, name).Val()
	case "hash":
		key.Hash = server.Client.HGetAll(ctx, name).Val()
	case "zset":
		key.Sorted = map[string]float64{}
		for _, member := range server.Client.ZRangeWithScores(ctx, name, 0, -1).Val() {
			key.Sorted[member.Member.(string)] = member.Score
		}
	case "stream":
		key.Stream = &redisStream{Groups: map[string]string{}}
		for _, group := range server.Client.XInfoGroups(ctx, name).Val() {
			key.Stream.Groups[group.Name] = group.LastDeliveredID
		}
		for _, reply := range server.Do(t, "XRANGE", name, "-", "+").([]any) {
			message := redisMessage{ID: reply.([]any)[0].(string)}
			for _, field := range reply.([]any)[1].([]any) {
				message.Fields = append(message.Fields, field.(string))
			}
			key.Stream.Messages = append(key.Stream.Messages, message)
		}
	default:
		t.Fatalf("%s is a %s, which cannot be dumped", name, kind)
	}
	return key
}

func readKeys(t *testing.T, path string) (keys map[string]redisKey) {
	require.NoError(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, path)), &keys))
	return keys
}

func loadKeys(t *testing.T, client redis.UniversalClient, keys map[string]redisKey) {
	ctx := context.Background()
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		switch key := keys[name]; {
		case key.Hash != nil:
			require.NoError(t, client.HSet(ctx, name, key.Hash).Err())
		case key.Sorted != nil:
			for member, score := range key.Sorted {
				require.NoError(t, client.ZAdd(ctx, name, redis.Z{Member: member, Score: score}).Err())
			}
		case key.Stream != nil:
			for group, last := range key.Stream.Groups {
				require.NoError(t, client.XGroupCreateMkStream(ctx, name, group, last).Err())
			}
			for _, message := range key.Stream.Messages {
				require.NoError(t, client.XAdd(ctx, &redis.XAddArgs{Stream: name, ID: message.ID, Values: message.Fields}).Err())
			}
		default:
			require.NoError(t, client.Set(ctx, name, key.String, 0).Err())
		}
	}
}
