-- Gives the lease KEYS[1] another ARGV[2] milliseconds, if it still holds the token ARGV[1]. Returns 1 if so.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
