package redisview

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/rules/value"
)

// maxMembers bounds what is read of a hash, list or set.
const maxMembers = 1000

// Entry is what a key holds.
type Entry struct {
	// Content has the members of a list or set as a JSON array. It is empty for any other type, such as a stream.
	value.Content

	// Type is as TYPE gives it, and empty if the key does not exist.
	Type string
	// ExpiresIn is 0 for a key without a lifetime.
	ExpiresIn time.Duration
	// Partial says that the key holds more than was read.
	Partial bool
	// Refused is why Redis would not show the key, as under an ACL.
	Refused error
}

// Read gives an entry for each key, with at most limit bytes of a string. It fails only if Redis does not answer.
func (v *View) Read(ctx context.Context, keys []string, limit int64) ([]Entry, error) {
	entries, pipe := make([]Entry, len(keys)), v.Client.Pipeline()
	types, lives := make([]*redis.StatusCmd, len(keys)), make([]*redis.DurationCmd, len(keys))
	for i, key := range keys {
		types[i], lives[i] = pipe.Type(ctx, key), pipe.PTTL(ctx, key)
	}
	if err := v.exec(ctx, pipe); err != nil {
		return nil, err
	}
	finish := make([]func(), len(keys))
	for i, key := range keys {
		entries[i] = Entry{Type: types[i].Val(), ExpiresIn: max(lives[i].Val(), 0), Refused: types[i].Err()}
		finish[i] = entries[i].ask(ctx, pipe, key, limit)
	}
	if err := v.exec(ctx, pipe); err != nil {
		return nil, err
	}
	for _, fill := range finish {
		fill()
	}
	return entries, nil
}

// exec leaves the errors that Redis gave for single keys to their commands.
func (v *View) exec(ctx context.Context, pipe redis.Pipeliner) error {
	commands, _ := pipe.Exec(ctx)
	for _, command := range commands {
		if err := command.Err(); err != nil && !errors.Is(err, redis.Nil) && !slices.Contains([]string{"NOPERM", "WRONGTYPE"}, redisclient.Code(err)) {
			return v.Explain(err)
		}
	}
	return nil
}

// ask queues the read of the content, and returns what takes its answer. A key that has gone meanwhile counts as missing.
func (e *Entry) ask(ctx context.Context, pipe redis.Pipeliner, key string, limit int64) (fill func()) {
	members := func(found []string, partial bool, err error) {
		text, _ := json.Marshal(found) // texts cannot fail
		e.Text, e.Partial = string(text), partial || len(found) > maxMembers
		e.settle(len(found) > 0, err)
	}
	switch e.Type {
	case "none":
		e.Type = ""
	case "string":
		text, exists := pipe.GetRange(ctx, key, 0, limit), pipe.Exists(ctx, key)
		return func() {
			e.Text, e.Partial = text.Val(), int64(len(text.Val())) > limit
			e.settle(exists.Val() > 0, text.Err())
		}
	case "hash":
		page := pipe.HScan(ctx, key, 0, "", maxMembers)
		return func() {
			pairs, cursor := page.Val()
			for pair := range slices.Chunk(pairs, 2) {
				e.Fields = append(e.Fields, value.Field{Name: pair[0], Text: pair[1]})
			}
			e.Partial = cursor != 0
			e.settle(len(pairs) > 0 || e.Partial, page.Err())
		}
	case "set":
		page := pipe.SScan(ctx, key, 0, "", maxMembers)
		return func() {
			found, cursor := page.Val()
			members(slices.Sorted(slices.Values(found)), cursor != 0, page.Err())
		}
	case "list", "zset":
		read := pipe.LRange
		if e.Type == "zset" {
			read = pipe.ZRange
		}
		found := read(ctx, key, 0, maxMembers)
		return func() { members(found.Val(), false, found.Err()) }
	}
	return func() {}
}

func (e *Entry) settle(exists bool, err error) {
	if e.Refused = err; err == nil && !exists {
		*e = Entry{}
	}
}

// Exists is also true of a key that Redis would not show.
func (e Entry) Exists() bool { return e.Type != "" || e.Refused != nil }

// Scan passes every key that matches a glob to visit, a page at a time, until visit fails. A key may come twice.
func (v *View) Scan(ctx context.Context, glob string, visit func(keys []string) error) error {
	for _, master := range v.masters {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			keys, next, err := master.Scan(ctx, cursor, glob, sampleStep).Result()
			if err != nil {
				return v.Explain(err)
			}
			if err := visit(keys); err != nil {
				return err
			}
			cursor = next
		}
	}
	return nil
}

// Size is the number of keys, or less if a master does not tell.
func (v *View) Size(ctx context.Context) (keys int64) {
	for _, master := range v.masters {
		keys += master.DBSize(ctx).Val()
	}
	return keys
}

// MasterOf returns the connection to the master that holds a key.
func (v *View) MasterOf(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := v.Client.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return v.masters[0], nil
}
