package simredis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// onCollection runs a command on a hash or a sorted set, which exists only while it has members.
func (c call) onCollection(kind, name string, args []string, do func(v *value, name string, args []string) any) any {
	v := c.shard.get(args[0])
	if v == nil {
		v = &value{kind: kind, fields: map[string]string{}, scores: map[string]float64{}}
	}
	if v.kind != kind {
		return Error("WRONGTYPE Operation against a key holding the wrong kind of value")
	}
	reply := do(v, name, args[1:])
	if c.shard.keys[args[0]] = v; len(v.fields)+len(v.scores) == 0 {
		delete(c.shard.keys, args[0])
	}
	return reply
}

func onHash(v *value, name string, args []string) any {
	field := func(name string) any {
		if text, exists := v.fields[name]; exists {
			return text
		}
		return nil
	}
	before, found := len(v.fields), []any{}
	switch name {
	case "HLEN":
		return before
	case "HGET":
		return field(args[0])
	case "HMGET":
		for _, name := range args {
			found = append(found, field(name))
		}
		return found
	case "HKEYS", "HSCAN":
		for _, key := range slices.Sorted(maps.Keys(v.fields)) {
			if found = append(found, key); name == "HSCAN" {
				found = append(found, v.fields[key])
			}
		}
		if name == "HSCAN" {
			return []any{"0", found}
		}
		return found
	case "HSET", "HSETNX":
		for pair := range slices.Chunk(args, 2) {
			if name == "HSET" || field(pair[0]) == nil {
				v.fields[pair[0]] = pair[1]
			}
		}
		return len(v.fields) - before
	case "HDEL":
		for _, name := range args {
			delete(v.fields, name)
		}
		return before - len(v.fields)
	}
	return unknown(name)
}

func onSortedSet(v *value, name string, args []string) any {
	before := len(v.scores)
	switch name {
	case "ZCARD":
		return before
	case "ZADD":
		v.scores[args[1]] = score(args[0])
		return len(v.scores) - before
	case "ZSCORE":
		if score, exists := v.scores[args[0]]; exists {
			return scoreText(score)
		}
		return nil
	case "ZREM":
		delete(v.scores, args[0])
		return before - len(v.scores)
	case "ZREMRANGEBYRANK":
		for _, member := range v.between(args) {
			delete(v.scores, member)
		}
		return before - len(v.scores)
	case "ZSCAN":
		found := []any{}
		for _, member := range v.between([]string{"0", "-1"}) {
			found = append(found, member, scoreText(v.scores[member]))
		}
		return []any{"0", found}
	case "ZRANGE":
		found := []any{}
		for _, member := range v.between(args) {
			if found = append(found, member); slices.Contains(args, "WITHSCORES") {
				found = append(found, scoreText(v.scores[member]))
			}
		}
		return found
	}
	return unknown(name)
}

// between takes two ranks, or two scores followed by BYSCORE LIMIT 0 n, or a start followed by + BYLEX LIMIT 0 n.
func (v *value) between(args []string) []string {
	members := slices.SortedFunc(maps.Keys(v.scores), func(a, b string) int { return cmp.Or(cmp.Compare(v.scores[a], v.scores[b]), cmp.Compare(a, b)) })
	if slices.Contains(args, "BYSCORE") {
		members = slices.DeleteFunc(members, func(m string) bool { return v.scores[m] < score(args[0]) || v.scores[m] > score(args[1]) })
		return members[:min(len(members), number(args[5]))]
	}
	if slices.Contains(args, "BYLEX") {
		members = slices.DeleteFunc(members, func(m string) bool { return m < args[0][1:] })
		return members[:min(len(members), number(args[5]))]
	}
	rank := func(word string) int {
		if n := number(word); n >= 0 {
			return n
		}
		return len(members) + number(word)
	}
	first, end := max(rank(args[0]), 0), min(rank(args[1])+1, len(members))
	if first >= end {
		return nil
	}
	return members[first:end]
}

func score(word string) float64 {
	f, err := strconv.ParseFloat(word, 64)
	if err != nil {
		panic(err)
	}
	return f
}

func scoreText(score float64) string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(score, 'f', -1, 64), "+"))
}
