#!lua flags=allow-oom
-- Every script of the queue starts with this file.
local inbox   = KEYS[1] -- stream: what applications publish
local ready   = KEYS[2] -- stream: entries that are due
local waiting = KEYS[3] -- sorted set: ID and entry, by the time at which it is due
local live    = KEYS[4] -- hash: the ID of each ready or waiting entry, and 1 if it was pushed again since it last failed
local dead    = KEYS[5] -- hash: dead letters by ID
local writers = KEYS[6] -- sorted set: the number of each writer's last push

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
  redis.call('UNLINK', live, writers)
  for _, stream in ipairs({inbox, ready}) do
    if not hasGroup(stream) then redis.call('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM') end
  end
  redis.call('ZADD', waiting, '+inf', anchor)
  redis.call('HSET', live, anchor, '')
  redis.call('HSET', dead, anchor, '')
  redis.call('ZADD', writers, 0, anchor)
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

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
-- count for the duplicate, so settle.lua then queues the entry once more.
local function enqueue(id, entry, delay)
  local letter = redis.call('HGET', dead, id)
  if letter then
    local old, new = cjson.decode(letter), cjson.decode(entry)
    old.rule, old.error, old.lastFailedAt = new.rule, new.error, new.lastFailedAt
    redis.call('HSET', dead, id, cjson.encode(old))
  elseif redis.call('HSETNX', live, id, 0) == 0 then
    redis.call('HSET', live, id, 1)
  elseif delay > 0 then
    redis.call('ZADD', waiting, now + delay, id .. entry)
  else
    makeReady(id, entry)
  end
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
  return number + 1
end
