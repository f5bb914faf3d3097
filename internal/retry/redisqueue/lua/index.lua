-- Adds entries to the index of ages, unless they have gone since they were read.
for i = 1, #ARGV, 3 do
  local state, id, label = unpack(ARGV, i, i + 2)
  if exists(state, id) then index(state, id, redis.call('HGET', labels, state .. id) or label) end
end
return 0
