-- Returns rows of text. The first has the milliseconds until an entry falls due, and the end of each stream.
-- Each other row is a message: its stream, its ID there, its age in milliseconds, and its fields.
local count, abandonedAfter, longestWait = ARGV[1], ARGV[2], tonumber(ARGV[3])
-- Abandoned messages are found by their age, so all workers can share one consumer name, and dead workers leave no names behind.
local consumer = 'worker'

for _, member in ipairs(redis.call('ZRANGE', waiting, '-inf', now, 'BYSCORE', 'LIMIT', 0, count)) do
  makeReady(string.sub(member, 1, idLength), string.sub(member, idLength + 1))
  redis.call('ZREM', waiting, member)
end
local first = redis.call('ZRANGE', waiting, '-inf', now + longestWait, 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
local rows = {{string.format('%d', first[2] and first[2] - now or longestWait)}}

for _, stream in ipairs({inbox, ready}) do
  local messages = redis.call('XAUTOCLAIM', stream, group, consumer, abandonedAfter, '0', 'COUNT', count)[2]
  if #messages == 0 then
    local reply = redis.call('XREADGROUP', 'GROUP', group, consumer, 'COUNT', count, 'STREAMS', stream, '>')
    messages = reply and reply[1][2] or {}
  end
  for _, message in ipairs(messages) do
    local row = {stream, message[1], string.format('%d', ageOf(message[1]))}
    for _, field in ipairs(message[2]) do table.insert(row, field) end
    table.insert(rows, row)
  end
  local last = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  table.insert(rows[1], last and last[1] or '0')
end
return rows
