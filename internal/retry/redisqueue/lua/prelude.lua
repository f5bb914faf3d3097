#!lua flags=allow-oom
-- Every script of the queue starts with this file.
local inbox   = KEYS[1] -- stream: what applications publish
local ready   = KEYS[2] -- stream: entries that are due
local waiting = KEYS[3] -- sorted set: ID and entry, by the time at which it is due
local live    = KEYS[4] -- hash: the ID of each ready or waiting entry, and 1 if it was pushed again since it last failed
local dead    = KEYS[5] -- hash: dead letters by ID
local writers = KEYS[6] -- sorted set: the number of each writer's last push
local ages    = KEYS[7] -- sorted set, by text: state, label and ID of each entry. Its first member for a rule is the oldest.
local labels  = KEYS[8] -- hash: each entry's label, by state and ID
-- A label is a rule, a space, and the time since which the key is stale. The state is r for retrying or d for dead. In labels it
-- may also be a, for the duplicates that were pushed since the entry last failed.

local group, idLength = 'workers', 32
-- A placeholder member. Redis deletes an empty collection, so with this in each, a missing key means that it was lost.
local anchor = 'anchor'

local function hasGroup(stream)
  local reply = redis.pcall('XINFO', 'GROUPS', stream)
  if reply.err and not string.find(reply.err, 'no such key') then error(reply) end
  for _, info in ipairs(reply) do
    if info[2] == group then return true end
  end
  return false
end

-- Create what is missing. Entries may have been lost, so also forget the recorded pushes, which makes Intact report it, and the
-- IDs in live, which may name lost entries.
if redis.call('EXISTS', waiting, live, dead, writers) < 4 or not hasGroup(inbox) or not hasGroup(ready) then
  redis.call('UNLINK', live, writers, labels)
  for _, stream in ipairs({inbox, ready}) do
    if not hasGroup(stream) then redis.call('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM') end
  end
  redis.call('ZADD', waiting, '+inf', anchor)
  redis.call('HSET', live, anchor, '')
  redis.call('HSET', dead, anchor, '')
  redis.call('ZADD', writers, 0, anchor)
end

-- The last argument is the caller's time, for servers that refuse TIME in scripts.
local clock, now = redis.pcall('TIME'), tonumber(table.remove(ARGV))
if not clock.err then now = clock[1] * 1000 + math.floor(clock[2] / 1000) end

local function ageOf(message)
  return math.max(now - tonumber(string.match(message, '^%d+')), 0)
end

local function exists(state, id)
  return redis.call('HGET', state == 'd' and dead or live, id) ~= false
end

-- The label of two entries for one key has the earlier time, and no rule if they differ in that.
local function merge(label, other)
  if not other then return label end
  local rule, since = string.match(label, '^(.*) (.*)$')
  local otherRule, otherSince = string.match(other, '^(.*) (.*)$')
  return (rule == otherRule and rule or '') .. ' ' .. (tonumber(since) < tonumber(otherSince) and since or otherSince)
end

local function unindex(state, id)
  local label = redis.call('HGET', labels, state .. id)
  if label then
    redis.call('HDEL', labels, state .. id)
    redis.call('ZREM', ages, state .. label .. id)
  end
  return label
end

local function index(state, id, label)
  label = merge(label, unindex(state, id))
  redis.call('HSET', labels, state .. id, label)
  redis.call('ZADD', ages, 0, state .. label .. id)
end

local function countRetrying()
  return redis.call('XLEN', inbox) + redis.call('XLEN', ready) + redis.call('ZCARD', waiting) - 1
end

local function countDead()
  return redis.call('HLEN', dead) - 1
end

local function makeReady(id, entry)
  redis.call('XADD', ready, '*', 'id', id, 'entry', entry)
end

-- A duplicate of a queued entry is not queued again, but sets its flag in live. An attempt that is under way began too early to
-- count for the duplicate, so settle.lua then queues the entry once more. Nor does a duplicate stand in the index for an
-- entry that is missing there, and may be older.
local function enqueue(id, entry, delay, label)
  local letter = redis.call('HGET', dead, id)
  if letter then
    local old, new = cjson.decode(letter), cjson.decode(entry)
    old.rule, old.error, old.lastFailedAt = new.rule, new.error, new.lastFailedAt
    redis.call('HSET', dead, id, cjson.encode(old))
    if redis.call('HGET', labels, 'd' .. id) then index('d', id, label) end
    return
  end
  if redis.call('HSETNX', live, id, 0) == 0 then
    redis.call('HSET', live, id, 1)
    redis.call('HSET', labels, 'a' .. id, merge(label, redis.call('HGET', labels, 'a' .. id)))
    if not redis.call('HGET', labels, 'r' .. id) then return end
  elseif delay > 0 then
    redis.call('ZADD', waiting, now + delay, id .. entry)
  else
    makeReady(id, entry)
  end
  index('r', id, label)
end

-- Redis only ever loses its latest writes, so if it still has a push, it has all earlier ones.
local function survived(writer, number)
  return tonumber(redis.call('ZSCORE', writers, writer) or 0) >= tonumber(number)
end

local function lastPush()
  local last = redis.call('ZRANGE', writers, -1, -1, 'WITHSCORES')
  return last[1], tonumber(last[2])
end

local function recordPush(writer)
  local _, number = lastPush()
  redis.call('ZADD', writers, number + 1, writer)
  redis.call('ZREMRANGEBYRANK', writers, 0, -101)
  redis.call('HSET', labels, anchor, number + 1)
  return number + 1
end

local function resetIndex()
  local _, number = lastPush()
  redis.call('UNLINK', ages, labels)
  redis.call('HSET', labels, anchor, number)
end

-- The index names the last push that it knows of. An earlier release pushes without it.
if tonumber(redis.call('HGET', labels, anchor) or -1) ~= select(2, lastPush()) then resetIndex() end
