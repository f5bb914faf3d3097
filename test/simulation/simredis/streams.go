package simredis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// stream has at most one consumer group.
type stream struct {
	entries []streamEntry
	last    entryID
	group   string
	// delivered is the last entry that the group has been given.
	delivered entryID
}

type streamEntry struct {
	id     entryID
	fields []any
	// pendingSince is when the group was last given the entry, and zero once it has acknowledged it.
	pendingSince time.Time
}

// entryID holds the milliseconds above the sequence number.
type entryID int64

const sequenceBits = 16

func (id entryID) String() string {
	return fmt.Sprintf("%d-%d", id>>sequenceBits, id&(1<<sequenceBits-1))
}

func parseID(text string) entryID {
	milliseconds, sequence, _ := strings.Cut(text, "-")
	return entryID(number(milliseconds)<<sequenceBits | number(cmp.Or(sequence, "0")))
}

func (e streamEntry) reply() any { return []any{e.id.String(), e.fields} }

func (c call) onStream(name string, args []string) any {
	if name == "XREAD" {
		return c.readStreams(args[5:])
	}
	key := keysOf(append([]string{name}, args...))[0]
	v := c.shard.get(key)
	switch {
	case v != nil:
	case name == "XINFO":
		return Error("ERR no such key")
	case name == "XADD" || name == "XGROUP":
		v = &value{kind: "stream"}
		c.shard.keys[key] = v
	default:
		v = &value{}
	}
	if name == "XADD" {
		close(c.shard.redis.appended)
		c.shard.redis.appended = make(chan struct{})
	}
	return v.stream.execute(name, key, args)
}

// readStreams takes keys and then IDs, and gives the first later entry of each stream.
func (c call) readStreams(args []string) any {
	var found []any
	for i, key := range args[:len(args)/2] {
		after := parseID(args[len(args)/2+i])
		entries := cmp.Or(c.shard.get(key), &value{}).stream.entries
		if at := slices.IndexFunc(entries, func(e streamEntry) bool { return e.id > after }); at >= 0 {
			found = append(found, []any{key, []any{entries[at].reply()}})
		}
	}
	if found == nil {
		return nil
	}
	return found
}

func (s *stream) execute(name, key string, args []string) any {
	switch name {
	case "XLEN":
		return len(s.entries)
	case "XGROUP": // CREATE key group 0 MKSTREAM
		s.group = args[2]
		return ok
	case "XINFO": // GROUPS key
		if s.group == "" {
			return []any{}
		}
		return []any{[]any{"name", s.group}}
	case "XADD":
		entry := streamEntry{id: max(entryID(time.Now().UnixMilli()<<sequenceBits), s.last+1)}
		if args[1] != "*" {
			entry.id = parseID(args[1])
		}
		for _, word := range args[2:] {
			entry.fields = append(entry.fields, word)
		}
		s.entries, s.last = append(s.entries, entry), entry.id
		return entry.id.String()
	case "XRANGE": // key, - or (ID, + COUNT n
		found := []any{}
		for _, e := range s.entries {
			if len(found) < number(args[4]) && (args[1] == "-" || e.id > parseID(args[1][1:])) {
				found = append(found, e.reply())
			}
		}
		return found
	case "XREVRANGE": // key + - COUNT 1
		if len(s.entries) == 0 {
			return []any{}
		}
		return []any{s.entries[len(s.entries)-1].reply()}
	case "XREADGROUP": // GROUP group consumer COUNT n STREAMS key >
		after := s.delivered
		if taken := s.deliver(number(args[4]), func(e streamEntry) bool { return e.id > after }); len(taken) > 0 {
			return []any{[]any{key, taken}}
		}
		return nil
	case "XAUTOCLAIM": // key group consumer idle 0 COUNT n
		idle := time.Duration(number(args[3])) * time.Millisecond
		abandoned := func(e streamEntry) bool { return !e.pendingSince.IsZero() && time.Since(e.pendingSince) >= idle }
		return []any{"0-0", s.deliver(number(args[6]), abandoned), []any{}}
	case "XACK", "XDEL":
		id := parseID(args[len(args)-1])
		at := slices.IndexFunc(s.entries, func(e streamEntry) bool { return e.id == id && (name == "XDEL" || !e.pendingSince.IsZero()) })
		if at < 0 {
			return 0
		}
		if s.entries[at].pendingSince = (time.Time{}); name == "XDEL" {
			s.entries = slices.Delete(s.entries, at, at+1)
		}
		return 1
	}
	return unknown(name)
}

func (s *stream) deliver(most int, wanted func(streamEntry) bool) []any {
	taken := []any{}
	for i, e := range s.entries {
		if len(taken) < most && wanted(e) {
			s.entries[i].pendingSince, s.delivered = time.Now(), max(s.delivered, e.id)
			taken = append(taken, e.reply())
		}
	}
	return taken
}
