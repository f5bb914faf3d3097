-- Notes in the lease KEYS[1] that the key KEYS[2] has no row, if the lease still holds the token ARGV[1]. Returns 1 if so.
-- ARGV[2] is the note's life in milliseconds, or 0 for no note. The value that a refresh ahead was to replace goes too.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('UNLINK', KEYS[1], KEYS[2])
if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], 'absent', 'PX', ARGV[2]) end
return 1
