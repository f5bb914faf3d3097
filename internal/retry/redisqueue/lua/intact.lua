-- A mark is "writer:number", and names a push. Returns the mark of the latest push, and whether Redis still has the push of the
-- given mark and the caller's own last push.
local markWriter, markNumber, writer, number, unusedWriter = unpack(ARGV)
local marked, own = survived(markWriter, markNumber), survived(writer, number)
if lastPush() == anchor then recordPush(unusedWriter) end
return {string.format('%s:%d', lastPush()), tostring(marked), tostring(own)}
