package cache

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/rules/effect"
)

// command is one Redis command, for effects that share a slot, a rule and a verb.
type command struct {
	effects []effect.Effect
	verb    *verb
	// then are the steps to take once this one has succeeded.
	then  []verb
	shard *Shard
	// asking is set when the shard is still importing the slot.
	asking bool
	reply  *redis.Cmd
}

func (c *command) queue(ctx context.Context, pipe redis.Pipeliner) {
	if c.asking {
		pipe.Do(ctx, "ASKING")
	}
	c.reply = pipe.Do(ctx, c.verb.command(c.effects)...)
}

// inSteps makes a command of the first step, which the others follow.
func (c *command) inSteps(steps []verb, shard *Shard) *command {
	return &command{effects: c.effects, verb: &steps[0], then: steps[1:], shard: shard}
}

// split makes a command of each effect, so that each gets an answer of its own.
func (c *command) split() []*command {
	singles := make([]*command, len(c.effects))
	for i := range c.effects {
		singles[i] = &command{effects: c.effects[i : i+1], verb: c.verb, shard: c.shard, asking: c.asking}
	}
	return singles
}

// commands puts effects into as few commands as Redis allows.
func (t *Target) commands(effects []effect.Effect) []*command {
	// Each place packs, from the highest bits down, the slot, rule, verb and index of an effect. Sorting the
	// places groups the effects.
	const indexBits, slotShift = 24, 48
	places := make([]uint64, len(effects))
	for i, e := range effects {
		places[i] = uint64(t.slot(e.Key))<<slotShift | uint64(e.Rule)<<32 | uint64(e.Verb)<<indexBits | uint64(i)
	}
	if !slices.IsSorted(places) {
		slices.Sort(places)
		sorted := make([]effect.Effect, len(effects))
		for i, place := range places {
			sorted[i] = effects[place&(1<<indexBits-1)]
		}
		effects = sorted
	}
	owners := &t.layout.Load().owners
	var commands []*command
	for start, end := 0, 1; end <= len(effects); end++ {
		verb := &verbs[effects[start].Verb]
		if end == len(effects) || end-start == verb.most || places[end]>>indexBits != places[start]>>indexBits {
			commands = append(commands, &command{effects: effects[start:end], verb: t.permitted(verb), shard: owners[places[start]>>slotShift]})
			start = end
		}
	}
	return commands
}
