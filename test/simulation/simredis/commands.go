package simredis

import (
	"cmp"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// value is what one key holds.
type value struct {
	// kind is as TYPE gives it, and says which of the other fields is used.
	kind    string
	text    string
	fields  map[string]string
	scores  map[string]float64
	stream  stream
	expires time.Time
}

func (v *value) clone() *value {
	c := *v
	c.fields, c.scores, c.stream.entries = maps.Clone(v.fields), maps.Clone(v.scores), slices.Clone(v.stream.entries)
	return &c
}

// get returns nil for a key that does not exist, or has expired.
func (s *Shard) get(key string) *value {
	v := s.keys[key]
	if v != nil && !v.expires.IsZero() && time.Now().After(v.expires) {
		delete(s.keys, key)
		return nil
	}
	return v
}

// call is the circumstances of one command. The caller holds the lock of the Redis.
type call struct {
	shard *Shard
	// master is false if the client has dialled the replica's address.
	master bool
	asking bool
	// remote is set for a client on the network, and not for the application.
	remote bool
}

func keysOf(words []string) []string {
	switch words[0] {
	case "HELLO", "PING", "ASKING", "INFO", "TIME", "DBSIZE", "SCAN", "CLUSTER":
		return nil
	case "EVAL", "EVALSHA":
		return words[3 : 3+number(words[2])]
	case "UNLINK", "EXISTS":
		return words[1:]
	case "XGROUP", "XINFO":
		return words[2:3]
	case "XREAD", "XREADGROUP":
		streams := words[1+slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "STREAMS") }):]
		return streams[:len(streams)/2]
	}
	return words[1:2]
}

// run checks the ACL and the slot, and then carries the command out.
func (c call) run(words []string) any {
	r, keys := c.shard.redis, keysOf(words)
	if c.remote && r.refuses != nil && slices.ContainsFunc(keys, r.refuses) {
		return Error("NOPERM No permissions to access a key")
	}
	if r.slots != nil && len(keys) > 0 {
		if refusal := r.slots.route(c, keys); refusal != nil {
			return refusal
		}
	}
	return c.execute(words[0], words[1:])
}

func (c call) execute(name string, args []string) any {
	switch name {
	case "HELLO":
		return Error("ERR unknown command 'HELLO'") // the client then goes on in RESP2
	case "PING":
		return status("PONG")
	case "ASKING":
		return ok
	case "INFO":
		return "# Replication\r\nmaster_replid:" + c.shard.replicationID + "\r\nmaxmemory_policy:noeviction\r\n"
	case "TIME":
		return []any{strconv.FormatInt(time.Now().Unix(), 10), strconv.Itoa(time.Now().Nanosecond() / 1000)}
	case "CLUSTER":
		return c.cluster(args)
	case "EVAL", "EVALSHA":
		return c.shard.redis.scripts.eval(c, name == "EVALSHA", args)
	}
	switch name[0] {
	case 'H':
		return c.onCollection("hash", name, args, onHash)
	case 'Z':
		return c.onCollection("zset", name, args, onSortedSet)
	case 'X':
		return c.onStream(name, args)
	}
	return c.onKeys(name, args)
}

func (c call) onKeys(name string, args []string) any {
	s := c.shard
	switch name {
	case "DBSIZE":
		return len(s.keys)
	case "SCAN":
		return s.scan(args)
	case "EXISTS", "UNLINK":
		found := 0
		for _, key := range args {
			v := s.get(key)
			if v != nil {
				found++
			}
			if name == "UNLINK" {
				c.noteWrite(key, "")
				delete(s.keys, key)
			}
		}
		return found
	case "SET":
		return c.set(args[0], args[1], args[2:])
	}
	switch v := s.get(args[0]); name {
	case "TYPE":
		return status(cmp.Or(v, &value{kind: "none"}).kind)
	case "GET":
		if v == nil {
			return nil
		}
		return v.text
	case "PEXPIRE":
		if v == nil {
			return 0
		}
		v.expires = time.Now().Add(time.Duration(number(args[1])) * time.Millisecond)
		return 1
	}
	return unknown(name)
}

// set takes the options NX and PX.
func (c call) set(key, text string, options []string) any {
	if slices.Contains(options, "NX") && c.shard.get(key) != nil {
		return nil
	}
	v := &value{kind: "string", text: text}
	if i := slices.Index(options, "PX"); i >= 0 {
		v.expires = time.Now().Add(time.Duration(number(options[i+1])) * time.Millisecond)
	}
	c.noteWrite(key, text)
	c.shard.keys[key] = v
	return ok
}

func (c call) noteWrite(key, after string) {
	if hear := c.shard.redis.OnWrite; c.remote && hear != nil {
		hear(key, cmp.Or(c.shard.get(key), &value{}).text, after)
	}
}

// scan is SCAN cursor MATCH glob COUNT n. It goes by a hash that changes with the replication ID, so that a cursor means
// nothing to another server.
func (s *Shard) scan(args []string) any {
	from, glob, count := uint32(number(args[0])), args[2], number(args[4])
	places := map[string]uint32{}
	for key := range s.keys {
		if place := crc32.ChecksumIEEE([]byte(key+s.replicationID)) | 1; place >= from && s.get(key) != nil {
			places[key] = place
		}
	}
	keys, next := slices.SortedFunc(maps.Keys(places), func(a, b string) int { return cmp.Compare(places[a], places[b]) }), uint32(0)
	if len(keys) > count {
		keys, next = keys[:count], places[keys[count]]
	}
	found := []any{}
	for _, key := range keys {
		if fits, _ := path.Match(glob, key); fits { // the same as Redis's globs, for keys without a slash
			found = append(found, key)
		}
	}
	return []any{strconv.Itoa(int(next)), found}
}

// unknown panics, since an error reply could pass for a fault, and hide that the simulation lacks a command.
func unknown(name string) any { panic("the simulated Redis has no command " + name) }

func number(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		panic(err)
	}
	return n
}
