-- Reads a key, and takes its lease if the key is missing. A call that is sent twice finds its own token.
--
-- KEYS[1] is the lease, and KEYS[2] its key.
-- ARGV[1] is the reader's token, or '' to look without claiming. ARGV[2] is the lease's life. Times are in milliseconds.
-- ARGV[3]: a value with less than this left counts as missing, unless somebody is loading it.
-- ARGV[4], unless 0, is the life that a hit gives the key.
-- ARGV[5] to ARGV[8] come only with a bound on staleness: the freshness record's name, the rule, the key's slot, and the bound.
--
-- The reply is one of:
--   {'value', VALUE}
--   {'lease', HOLDER}       the caller's token, another reader's, or 'absent'
--   {'untrusted', REASON}   nothing was read or claimed
--   {'miss', ''} and {'expiring', VALUE}, in place of 'lease' for a caller who only looks

local function covers(spans, slot)
  for _, span in ipairs(spans) do
    if span[1] <= slot and slot <= span[2] then return true end
  end
  return false
end

-- The record is not among KEYS, because in a Cluster it lies in another slot of the same master.
local function distrust(name, rule, slot, bound)
  local text = redis.pcall('GET', name)
  if type(text) ~= 'string' then return 'this Redis shows no freshness record' end
  local decoded, record = pcall(cjson.decode, text)
  if not decoded or type(record) ~= 'table' or record.format ~= 1 then return 'the freshness record has an unknown format' end
  if not covers(record.slots, slot) then return 'the freshness record does not cover the slot' end
  local fresh = record.rules[rule]
  if not fresh then return 'the freshness of the rule is unknown' end

  -- The record's times are by one master's clock, and say nothing on another server.
  if record.replicationID ~= '' then
    local info = redis.pcall('INFO', 'replication')
    if type(info) ~= 'string' then return 'Redis refuses INFO in a script; grant +info' end
    if not (info:find('role:master', 1, true) and info:find('master_replid:' .. record.replicationID, 1, true)) then
      return 'the freshness record was written on another server'
    end
  end
  local time = redis.pcall('TIME')
  if time.err then return 'Redis refuses TIME in a script; grant +time' end
  local age = time[1] * 1000 + math.floor(time[2] / 1000) - fresh
  if age < 0 then return 'the clock of Redis has gone back' end
  if age > bound then return 'the freshness of the rule is older than the bound' end
end

if ARGV[5] then
  local reason = distrust(ARGV[5], ARGV[6], tonumber(ARGV[7]), tonumber(ARGV[8]))
  if reason then return {'untrusted', reason} end
end

local token, ahead = ARGV[1], tonumber(ARGV[3])
local value = redis.call('GET', KEYS[2])
local function hit()
  if ARGV[4] ~= '0' then redis.call('PEXPIRE', KEYS[2], ARGV[4]) end
  return {'value', value}
end
if value and ahead == 0 then return hit() end

local holder = redis.call('GET', KEYS[1])
if value and holder ~= token then
  local left = redis.call('PTTL', KEYS[2])
  if holder or left < 0 or left >= ahead then return hit() end
end
if token == '' then return {value and 'expiring' or 'miss', value or ''} end
if not holder then redis.call('SET', KEYS[1], token, 'PX', ARGV[2]) end
return {'lease', holder or token}
