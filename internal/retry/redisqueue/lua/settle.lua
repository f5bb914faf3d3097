-- Carries out verdicts. If two workers hold the same message, the first verdict counts.
local deadLimit = tonumber(ARGV[1])
for i = 2, #ARGV, 7 do
  local stream, message, id, fate, entry, delay, label = unpack(ARGV, i, i + 6)
  if redis.call('XACK', stream, group, message) == 1 then
    local pushedAgain, labelAgain = false, false
    if stream == ready then
      pushedAgain, labelAgain = redis.call('HGET', live, id) == '1', redis.call('HGET', labels, 'a' .. id)
      redis.call('HDEL', live, id)
      redis.call('HDEL', labels, 'a' .. id)
      label = unindex('r', id) or label
    end
    if fate == 'bury' and countDead() < deadLimit then
      redis.call('HSET', dead, id, entry)
      index('d', id, label)
    elseif fate ~= 'done' then
      enqueue(id, entry, tonumber(delay), label)
    elseif pushedAgain then
      enqueue(id, entry, 0, labelAgain or label)
    end
    redis.call('XDEL', stream, message)
  end
end
return 0
