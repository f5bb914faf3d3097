package cache

import (
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules/effect"
)

// valuesPerScript keeps one script from holding up Redis's other clients for much over a millisecond.
const valuesPerScript = 50

// The scripts run `one` for each effect, with its key, its lease and the parts of its Arg. Those that add to Redis lack
// allow-oom, so at maxmemory they are refused whole.
const (
	// A lease holds its token and a digest of the key's content, which shows whether anybody has written the key since.
	leasePrelude = `#!lua
local function claim(key, token)
  local kind, content = redis.call('TYPE', key).ok, ''
  if kind == 'string' then
    content = redis.call('GET', key)
  elseif kind == 'hash' then
    local flat, fields = redis.call('HGETALL', key), {}
    for i = 1, #flat, 2 do fields[#fields + 1] = redis.sha1hex(#flat[i] .. ':' .. flat[i] .. flat[i + 1]) end
    table.sort(fields)
    content = table.concat(fields)
  end
  return token .. ':' .. redis.sha1hex(kind .. content)
end
`
	forEachEffect = `
local replies, at = {}, 1
for i = 1, #KEYS, 2 do
  local parts = {}
  for j = 1, tonumber(ARGV[at]) do parts[j] = ARGV[at + j] end
  at = at + #parts + 1
  replies[#replies + 1] = one(KEYS[i], KEYS[i + 1], parts)
end
return replies`

	leaseScript = leasePrelude + `
local function one(key, lease, parts)
  local token, milliseconds, condition = parts[1], parts[2], parts[3]
  if condition == '` + effect.IfFree + `' and redis.call('EXISTS', lease) == 1 then return 0 end
  if condition == '` + effect.IfCached + `' and redis.call('EXISTS', key) == 0 then
    redis.call('UNLINK', lease)
    return 0
  end
  redis.call('SET', lease, claim(key, token), 'PX', milliseconds)
  return 1
end` + forEachEffect

	storeScript = leasePrelude + `
local function one(key, lease, parts)
  local token, milliseconds, held = parts[1], parts[2], redis.call('GET', lease) or ''
  if string.sub(held, 1, #token) == token then redis.call('UNLINK', lease) end
  if #parts == 2 then return 0 end
  if held ~= claim(key, token) then
    return #parts == 3 and redis.pcall('GET', key) == parts[3] and 1 or 0
  end
  if #parts == 3 then
    redis.call('SET', key, parts[3])
  else
    redis.call('UNLINK', key)
    for j = 3, #parts, 2 do redis.call('HSET', key, parts[j], parts[j + 1]) end
  end
  if milliseconds ~= '0' then redis.call('PEXPIRE', key, milliseconds) end
  return 1
end` + forEachEffect

	expireScript = scriptHeader + `
local function one(key, _, parts)
  local left = redis.call('PTTL', key)
  if left == -1 or left > tonumber(parts[1]) then return redis.call('PEXPIRE', key, parts[2]) end
  return 0
end` + forEachEffect

	// A hash is measured by its fields, of which a row has at most 4096, before it is read.
	readScript = `#!lua flags=no-writes
local function one(key, _, parts)
  local kind, most = redis.call('TYPE', key).ok, tonumber(parts[1])
  if kind == 'string' and redis.call('STRLEN', key) <= most then return redis.call('GET', key) end
  if kind == 'hash' and redis.call('HLEN', key) <= 4096 then
    local flat = redis.call('HGETALL', key)
    if #table.concat(flat) <= most then return flat end
  end
  return kind == 'none' and 0 or 1
end` + forEachEffect
)

var (
	takeLeases  = verb{most: valuesPerScript, answers: true, command: scriptForEach(leaseScript)}
	storeValues = verb{most: valuesPerScript, answers: true, uncapped: true, command: scriptForEach(storeScript)}
	expireKeys  = verb{most: valuesPerScript, uncapped: true, command: scriptForEach(expireScript)}
	readValues  = verb{most: valuesPerScript, answers: true, readOnly: true, uncapped: true, command: scriptForEach(readScript)}
)

// scriptForEach makes a command whose reply is a list, with an item for each effect.
func scriptForEach(script string) func([]effect.Effect) []any {
	return func(effects []effect.Effect) []any {
		words := []any{"EVAL", script, 2 * len(effects)}
		for _, e := range effects {
			words = append(words, e.Key, keyspace.Lease(e.Key))
		}
		for _, e := range effects {
			parts := effect.Parts(e.Arg)
			words = append(words, len(parts))
			for _, part := range parts {
				words = append(words, part)
			}
		}
		return words
	}
}

// Answers pairs each effect with its own reply, for the verbs Lease, Store and Read. An effect that failed has none.
func (o Outcome) Answers(yield func(effect.Effect, any) bool) {
	for _, reply := range o.Replies {
		items, _ := reply.Value.([]any)
		for i, item := range items {
			if !yield(reply.Effects[i], item) {
				return
			}
		}
	}
}
