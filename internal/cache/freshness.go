package cache

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract"
)

// freshnessScript stores the record only if the master still has every write that the record vouches for.
const freshnessScript = scriptHeader + `
if (tonumber(redis.call('HGET', KEYS[1], ARGV[1])) or 0) >= tonumber(ARGV[2]) then redis.call('SET', KEYS[2], ARGV[3]) end
return 1`

// maxClockReadings bounds a master's readings. Past it, the second oldest is dropped.
const maxClockReadings = 64

// masterClock holds readings of one server's clock, oldest first.
type masterClock struct {
	replicationID string
	readings      []clockReading
}

// clockReading says that the master's clock had reached theirs by our time ours.
type clockReading struct{ theirs, ours time.Time }

// before converts one of our times, from a reading that was taken before it. Should this process be frozen together with its
// clock, the result can then only be too early.
func (c *masterClock) before(ours time.Time) (millis int64, known bool) {
	for _, reading := range slices.Backward(c.readings) {
		if !reading.ours.After(ours) {
			return reading.theirs.Add(ours.Sub(reading.ours)).UnixMilli(), true
		}
	}
	return 0, false
}

func (c *masterClock) add(theirs time.Time) {
	if len(c.readings) == maxClockReadings {
		c.readings = slices.Delete(c.readings, 1, 2)
	}
	c.readings = append(c.readings, clockReading{theirs, time.Now()})
}

// Masters tells clients where each master of a Cluster holds its record. It is nil for any other Redis.
func (t *Target) Masters() (masters contract.Masters) {
	if !t.clustered() {
		return nil
	}
	for _, slots := range t.layout.Load().slots {
		masters = append(masters, contract.Master{Slots: slots, Freshness: t.masterKey(slots.checkpointSlot(), contract.FreshnessName)})
	}
	slices.SortFunc(masters, func(a, b contract.Master) int { return a.Slots[0][0] - b.Slots[0][0] })
	return masters
}

// RecordFreshness writes a contract.Freshness to each master that is not in debt. watermarks gives each rule's time by our
// clock. A failure leaves the last record, which then ages.
func (t *Target) RecordFreshness(ctx context.Context, bound time.Duration, watermarks func() map[string]time.Time) {
	// A repair that ends while the watermarks are read may have handed on work that they lack.
	causes := t.clearShards()
	marks := watermarks()
	each(slices.Collect(maps.Keys(causes)), func(s *Shard) {
		s.sending.Lock()
		defer s.sending.Unlock()
		if s.reachable() == nil && s.count != 0 && s.debtCauses() == causes[s] {
			s.recordFreshness(ctx, bound, marks)
		}
	})
}

// recordFreshness leaves it to the next save to notice lost writes. The caller holds s.sending.
func (s *Shard) recordFreshness(ctx context.Context, bound time.Duration, marks map[string]time.Time) {
	replicationID := s.server.Load().replicationID
	if s.clock.replicationID != replicationID {
		s.clock = masterClock{replicationID: replicationID}
	}
	record := contract.Freshness{
		Format: contract.FreshnessFormat, ReplicationID: replicationID, Slots: s.claimed,
		MaxStalenessMillis: bound.Milliseconds(), Rules: map[string]int64{},
	}
	for rule, mark := range marks {
		if millis, known := s.clock.before(mark); known {
			record.Rules[rule] = millis
		}
	}
	text, _ := json.Marshal(record) // numbers and names cannot fail
	keys := []string{s.checkpointKey(), s.target.masterKey(s.claimed.checkpointSlot(), contract.FreshnessName)}
	pipe := s.client.Pipeline()
	written, now := pipe.Eval(ctx, freshnessScript, keys, s.target.countField(), s.count, text), pipe.Time(ctx)
	_, _ = pipe.Exec(ctx) // each command has its own error
	if now.Err() == nil {
		s.clock.add(now.Val())
	}
	if err := written.Err(); err != nil && redisclient.Code(err) == "" {
		_ = s.fail(ctx, err)
	}
}
