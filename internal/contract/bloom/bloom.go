// Package bloom is a rule's existence filter as it lies in Redis, for the syncer that keeps it and the clients that ask it.
//
// One string holds three 64-bit numbers and then the bits, so eviction and rollback take all or nothing. The numbers are a random
// ID of the build (one filling from the tables), the number of that build's last write, and the time by Redis's clock until which
// the filter may deny a key.
package bloom

import (
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/unstale/unstale/internal/contract/keyspace"
)

// bitsPerKey and the scripts' seven probes let through 0.8% of absent keys.
const bitsPerKey = 10

// Trust is how long one renewal lets clients believe the filter when it says that a key has no row. So it is also the longest that
// the filter can deny a row which has been committed.
const Trust = 5 * time.Second

// Key names a rule's filter. The name holds the format's version.
func Key(stateID, rule string) string { return keyspace.State(stateID, "filter:v1:"+rule) }

// Bits is the size of a filter for that many keys.
func Bits(keys int) int { return keys * bitsPerKey }

// AppendMember adds a key to a list of members, which is what the scripts take.
func AppendMember(members []byte, key string) []byte {
	return fmt.Appendf(members, "%016x", xxhash.Sum64String(key))
}

const prelude = `
local filter, header = KEYS[1], 192

-- Where TIME is refused in scripts, the filter's own expiry tells the time. Without either, all trust has run out.
local function now()
  local time = redis.pcall('TIME')
  if not time.err then return time[1] * 1000 + math.floor(time[2] / 1000) end
  local left = redis.call('PTTL', filter)
  return left < 0 and math.huge or redis.call('PEXPIRETIME', filter) - left
end

local function places(members, at)
  local bits = redis.call('STRLEN', filter) * 8 - header
  local start, stride = tonumber(members:sub(at, at + 7), 16), tonumber(members:sub(at + 8, at + 15), 16)
  local found = {}
  for i = 1, 7 do found[i] = header + (start + i * stride) % bits end
  return found
end

local function add(members)
  for at = 1, #members, 16 do
    local p = places(members, at)
    redis.call('BITFIELD', filter, 'SET', 'u1', p[1], 1, 'SET', 'u1', p[2], 1, 'SET', 'u1', p[3], 1, 'SET', 'u1', p[4], 1,
      'SET', 'u1', p[5], 1, 'SET', 'u1', p[6], 1, 'SET', 'u1', p[7], 1)
  end
end
`

const (
	// DeniesScript returns 1 if the member ARGV[1] certainly has no row, and 0 for "maybe".
	DeniesScript = "#!lua flags=no-writes\n" + prelude + `
if redis.call('BITFIELD_RO', filter, 'GET', 'i64', '#2')[1] <= now() then return 0 end
for _, place in ipairs(places(ARGV[1], 1)) do
  if redis.call('GETBIT', filter, place) == 0 then return 1 end
end
return 0`

	// AddScript adds the members ARGV[1]. It leaves a missing filter missing.
	AddScript = "#!lua flags=allow-oom\n" + prelude + `
if redis.call('EXISTS', filter) == 1 then add(ARGV[1]) end
return 0`

	// StepScript carries out a Step. It returns Redis's time in milliseconds, or 0 if the filter is not what the step needs. A
	// filter expires an hour after its last step.
	StepScript = "#!lua\n" + prelude + `
local build, after, step, bits, trusted, members = ARGV[1]:match('(%d+) (%d+) (%d+) (%d+) (%d+) (%x*)')
if after == '0' then
  redis.call('UNLINK', filter)
  redis.call('SETBIT', filter, header + bits - 1, 0)
else
  local held = redis.call('BITFIELD_RO', filter, 'GET', 'i64', '#0', 'GET', 'i64', '#1')
  if held[1] ~= tonumber(build) or held[2] < tonumber(after) then return 0 end
end
add(members)
redis.call('BITFIELD', filter, 'SET', 'i64', '#0', build, 'SET', 'i64', '#1', step)
if trusted ~= '0' then redis.call('BITFIELD', filter, 'SET', 'i64', '#2', trusted) end
redis.call('EXPIRE', filter, 3600)
return now()`
)

// Step is one of the numbered writes by which the syncer builds a filter and keeps it trusted. Its numbers must
// fit Lua's 53 bits.
type Step struct {
	Build int64
	// After is the Number of an earlier step of the build, which Redis must still have. With 0, the step makes
	// an empty filter of Bits.
	After, Number int64
	Bits          int
	// TrustedUntil, if set, lets the filter deny keys until then.
	TrustedUntil int64
	Members      []byte
}

// String is StepScript's argument.
func (s Step) String() string {
	return fmt.Sprintf("%d %d %d %d %d %s", s.Build, s.After, s.Number, s.Bits, s.TrustedUntil, s.Members)
}
