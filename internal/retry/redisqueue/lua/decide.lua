-- Carries out decisions on dead letters. One whose key was refused again since it was read is not removed.
for i = 1, #ARGV, 5 do
  local id, decision, asRead, revived, label = unpack(ARGV, i, i + 4)
  if decision == 'replay' then
    if redis.call('HDEL', dead, id) == 1 then enqueue(id, revived, 0, unindex('d', id) or label) end
  elseif redis.call('HGET', dead, id) == asRead then
    redis.call('HDEL', dead, id)
    unindex('d', id)
  end
end
return 0
