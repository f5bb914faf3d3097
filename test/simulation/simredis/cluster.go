package simredis

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const slotCount = 16384

// slots is the layout of a cluster. Every node knows it at once.
type slots struct {
	owners [slotCount]*Shard
	// starts holds the first slot of each run with one owner.
	starts []int
	// moving holds the shard that imports a slot.
	moving map[int]*Shard
}

func newSlots(shards []*Shard) *slots {
	s := &slots{moving: map[int]*Shard{}}
	for slot := range s.owners {
		s.owners[slot] = shards[slot*len(shards)/slotCount]
	}
	s.findRuns()
	return s
}

func (s *slots) findRuns() {
	s.starts = nil
	for slot, owner := range &s.owners {
		if slot == 0 || owner != s.owners[slot-1] {
			s.starts = append(s.starts, slot)
		}
	}
}

func (s *slots) runs(yield func(first, last int) bool) {
	for i, first := range s.starts {
		if !yield(first, append(s.starts[i+1:len(s.starts):len(s.starts)], slotCount)[0]-1) {
			return
		}
	}
}

// Slot is the CRC16 of the key's hash tag, or else of the whole key.
func Slot(key string) int {
	if open := strings.IndexByte(key, '{'); open >= 0 {
		if length := strings.IndexByte(key[open+1:], '}'); length > 0 {
			key = key[open+1:][:length]
		}
	}
	sum := 0
	for _, b := range []byte(key) {
		for bit := 7; bit >= 0; bit-- {
			sum = sum<<1&0xffff ^ (sum>>15^int(b)>>bit&1)*0x1021
		}
	}
	return sum % slotCount
}

// route returns the error with which a node turns away a command on the keys, or nil.
func (s *slots) route(c call, keys []string) any {
	slot, missing := Slot(keys[0]), 0
	for _, key := range keys {
		if key != keys[0] && Slot(key) != slot {
			return Error("CROSSSLOT Keys in request don't hash to the same slot")
		}
		if c.shard.get(key) == nil {
			missing++
		}
	}
	const tryAgain = Error("TRYAGAIN Multiple keys request during rehashing of slot")
	owner, importer := s.owners[slot], s.moving[slot]
	switch {
	case c.master && c.shard == importer && c.asking:
		if missing > 0 && slices.ContainsFunc(keys, func(key string) bool { return key != keys[0] }) {
			return tryAgain
		}
	case !c.master || c.shard != owner:
		return Error(fmt.Sprintf("MOVED %d %s", slot, owner.addresses[0]))
	case importer != nil && missing == len(keys):
		return Error(fmt.Sprintf("ASK %d %s", slot, importer.addresses[0]))
	case importer != nil && missing > 0:
		return tryAgain
	}
	return nil
}

// cluster is CLUSTER SLOTS, or the asked node's own line of CLUSTER NODES.
func (c call) cluster(args []string) any {
	s := c.shard.redis.slots
	if s == nil {
		return Error("ERR This instance has cluster support disabled")
	}
	if strings.EqualFold(args[0], "SLOTS") {
		var runs []any
		for first, last := range s.runs {
			host, port, _ := strings.Cut(s.owners[first].addresses[0], ":")
			runs = append(runs, []any{first, last, []any{host, number(port), host}})
		}
		return runs
	}
	if !c.master {
		return "id address myself,slave id 0 0 1 connected\n"
	}
	line := "id address myself,master - 0 0 1 connected"
	for first, last := range s.runs {
		if s.owners[first] == c.shard {
			line += fmt.Sprintf(" %d-%d", first, last)
		}
	}
	for slot, importer := range s.moving {
		switch c.shard {
		case s.owners[slot]:
			line += fmt.Sprintf(" [%d->-id]", slot)
		case importer:
			line += fmt.Sprintf(" [%d-<-id]", slot)
		}
	}
	return line + "\n"
}

// MoveSlot moves a slot to a shard one key at a time, as redis-cli does, and calls pause before each step. Only one slot
// may move at a time.
func (r *Redis) MoveSlot(slot int, to *Shard, pause func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	from := r.slots.owners[slot]
	if from == to {
		return
	}
	r.slots.moving[slot] = to
	for moved := true; moved; {
		r.mu.Unlock()
		pause()
		r.mu.Lock()
		keys := slices.DeleteFunc(slices.Collect(maps.Keys(from.keys)), func(key string) bool { return Slot(key) != slot })
		if moved = len(keys) > 0; moved {
			key := slices.Min(keys)
			to.keys[key] = from.keys[key]
			delete(from.keys, key)
		}
	}
	delete(r.slots.moving, slot)
	r.slots.owners[slot] = to
	r.slots.findRuns()
}
