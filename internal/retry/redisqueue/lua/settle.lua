-- Carries out verdicts. If two workers hold the same message, the first verdict counts.
local deadLimit = tonumber(ARGV[1])
for i = 2, #ARGV, 6 do
  local stream, message, id, fate, entry, delay = unpack(ARGV, i, i + 5)
  if redis.call('XACK', stream, group, message) == 1 then
    local pushedAgain = false
    if stream == ready then
      pushedAgain = redis.call('HGET', live, id) == '1'
      redis.call('HDEL', live, id)
    end
    if fate == 'bury' and countDead() < deadLimit then
      redis.call('HSET', dead, id, entry)
    elseif fate ~= 'done' then
      enqueue(id, entry, tonumber(delay))
    elseif pushedAgain then
      enqueue(id, entry, 0)
    end
    redis.call('XDEL', stream, message)
  end
end
return 0
