-- Returns the two counts, how many entries the index lacks, the age of the inbox or -1, and the index's first member for each
-- state and rule. An index that has what an earlier release has since removed is dropped.
local entries = countRetrying() - redis.call('XLEN', inbox) + countDead()
local heads, from, outdated = {}, '-', redis.call('ZCARD', ages) > entries
while not outdated do
  local member = redis.call('ZRANGE', ages, from, '+', 'BYLEX', 'LIMIT', 0, 1)[1]
  if not member then break end
  outdated = not exists(string.sub(member, 1, 1), string.sub(member, -idLength))
  table.insert(heads, member)
  from = '[' .. string.match(member, '^[^ ]*') .. '!' -- the character after the space
end
if outdated then
  resetIndex()
  heads = {}
end

local first = redis.call('XRANGE', inbox, '-', '+', 'COUNT', 1)[1]
return {countRetrying(), countDead(), entries - redis.call('ZCARD', ages), first and ageOf(first[1]) or -1, heads}
