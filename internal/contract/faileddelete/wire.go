// Package faileddelete is the format in which applications publish their own failed deletes.
package faileddelete

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

// The parts of a message. In Redis both are fields of a stream entry; in a broker the version is a header or a property, and
// the key is the body.
const (
	FieldVersion = "v"
	FieldKey     = "key"
)

// Version is the only version so far.
const Version = "1"

// MaxKeyLength is the longest key that a message may hold, in bytes.
const MaxKeyLength = 8192

// Stream is the Redis stream to which applications publish.
func Stream(stateID string) string { return keyspace.State(stateID, "failed-deletes") }

// Queue is the RabbitMQ queue to which applications publish.
func Queue(stateID string) string { return "unstale." + stateID + ".failed-deletes" }

// Topic is the topic of RocketMQ or Pulsar to which applications publish.
func Topic(stateID string) string { return keyspace.InBroker(stateID) + "_failed-deletes" }

// Publish asks the retry worker to delete a key. The client is one for the Redis that holds the queue.
func Publish(ctx context.Context, client redis.Cmdable, stateID, key string) error {
	return client.XAdd(ctx, &redis.XAddArgs{Stream: Stream(stateID), Values: []string{FieldVersion, Version, FieldKey, key}}).Err()
}

// Parse returns the key of a message, given as names and values in turn. Its errors quote nothing of the message.
func Parse(fields []string) (string, error) {
	values := map[string][]string{}
	for i := 0; i+1 < len(fields); i += 2 {
		values[fields[i]] = append(values[fields[i]], fields[i+1])
	}
	versions, keys := values[FieldVersion], values[FieldKey]
	switch {
	case len(versions) != 1:
		return "", errors.New("the message needs its version, once; publish it with v set to " + Version)
	case versions[0] != Version:
		return "", errors.New("the message has a version that this unstale does not know; publish it with v set to " + Version)
	case len(keys) > 1:
		return "", fmt.Errorf("the message has %d keys; publish one message for each", len(keys))
	case len(keys) == 0 || keys[0] == "":
		return "", errors.New("the message has no key; put it in the field key, or for a broker in the body")
	case len(keys[0]) > MaxKeyLength:
		return "", fmt.Errorf("the message has a key of %d bytes; the most is %d", len(keys[0]), MaxKeyLength)
	}
	return keys[0], nil
}
