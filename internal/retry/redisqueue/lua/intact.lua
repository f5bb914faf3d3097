-- Returns the next mark, and whether the given mark and the caller's own last push are still there.
local markWriter, markNumber, writer, number, unusedWriter = unpack(ARGV)
local marked, own = survived(markWriter, markNumber), survived(writer, number)
if lastPush() == anchor then recordPush(unusedWriter) end
return {string.format('%s:%d', lastPush()), tostring(marked), tostring(own)}
