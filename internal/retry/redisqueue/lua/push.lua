-- Returns the number of this push, 0 if the queue is full, or -1 if the writer's last push was lost.
local writer, number, limit = ARGV[1], ARGV[2], tonumber(ARGV[3])
if not survived(writer, number) then return -1 end
if countRetrying() >= limit then return 0 end
for i = 4, #ARGV, 3 do
  enqueue(ARGV[i], ARGV[i + 1], 0, ARGV[i + 2])
end
return recordPush(writer)
