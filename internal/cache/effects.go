package cache

import (
	"math/rand/v2"
	"time"

	"github.com/unstale/unstale/internal/rules/effect"
)

// membersPerStep is the COUNT of one step through a tag set.
const membersPerStep = 500

// membersScript answers with the next cursor, followed by members.
const membersScript = `#!lua flags=no-writes
local sorted = redis.call('TYPE', KEYS[1]).ok == 'zset'
local page = redis.call(sorted and 'ZSCAN' or 'SSCAN', KEYS[1], ARGV[1], 'MATCH', ARGV[2], 'COUNT', ARGV[3])
local reply = {page[1]}
for i = 1, #page[2], sorted and 2 or 1 do reply[#reply + 1] = page[2][i] end
return reply`

// raiseScript gives a generation counter a value that it has never held. A plain INCR could repeat one after Redis has lost
// writes, so it sets the time in microseconds, by Redis's clock or ours, whichever is later. A counter that is ahead of both is
// raised by 1, or by a random step if it is a minute or more ahead.
const raiseScript = scriptHeader + `
local time = redis.pcall('TIME') -- an ACL may deny it
local now = math.max(time[1] and time[1] * 1000000 + time[2] or 0, tonumber(ARGV[1]))
local found = redis.call('GET', KEYS[1])
local value = tonumber(found or 0)
if not value then return redis.error_reply('ERR the counter does not hold a number') end
if value < now then
  redis.call('SET', KEYS[1], string.format('%.0f', now), 'KEEPTTL')
else
  redis.call('INCRBY', KEYS[1], value - now < 60000000 and 1 or ARGV[2])
end
return found and 1 or 0`

func deleteField(effects []effect.Effect) []any { return []any{"HDEL", effects[0].Key, effects[0].Arg} }

func readMembers(effects []effect.Effect) []any {
	cursor, members := effects[0].TagScan()
	return []any{"EVAL", membersScript, 1, effects[0].Key, cursor, members, membersPerStep}
}

func raiseCounter(effects []effect.Effect) []any {
	return []any{"EVAL", raiseScript, 1, effects[0].Key, time.Now().UnixMicro(), 1 + rand.N(1<<30)}
}

func publish(effects []effect.Effect) []any { return []any{"PUBLISH", effects[0].Key, effects[0].Arg} }

// Members reads the reply to a DeleteTagged.
func (r Reply) Members() (cursor string, members []string) {
	words, _ := r.Value.([]any)
	if len(words) == 0 {
		return effect.FirstCursor, nil
	}
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i], _ = word.(string)
	}
	return texts[0], texts[1:]
}
