-- Stores ARGV[2] in the key KEYS[2] and ends its lease KEYS[1], if the lease still holds the token ARGV[1]. Returns 1 if so.
-- ARGV[3] is the value's life in milliseconds, or 0 for no expiry. If ARGV[4] is 'NX', a value that is there already stays.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[4] == 'NX' and redis.call('EXISTS', KEYS[2]) == 1 then
  redis.call('DEL', KEYS[1])
  return 0
end
if ARGV[3] == '0' then redis.call('SET', KEYS[2], ARGV[2]) else redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3]) end
return redis.call('DEL', KEYS[1])
