package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/rules/effect"
)

// maxRounds bounds the round trips of one batch. A command may be split by key and then into single-key steps, and a cluster may
// redirect each with MOVED or ASK.
const maxRounds = 10

// Outcome accounts for effects. Those that it does not list were carried out.
type Outcome struct {
	// Refused are effects that a working Redis would not carry out.
	Refused []effect.Refusal
	// Undelivered are effects whose master could not be reached. They may or may not have been carried out.
	Undelivered []effect.Effect
	// Tallies count what was carried out, for each rule that had any.
	Tallies []Tally
	// Replies hold Redis's answers, for the verbs whose caller needs them, such as Read.
	Replies []Reply
}

// WithoutKey keeps only the code of a Redis error, such as NOPERM, since the rest may quote an application's key.
func WithoutKey(refusal error) error {
	return fmt.Errorf("the target answered %s; check its maxmemory, and that its user may read, write and run scripts on the rule's keys",
		redisclient.Code(refusal))
}

// Reply is what Redis said to the command that carried out the effects.
type Reply struct {
	Effects []effect.Effect
	// Value is an int64, a string, a []any of these, or nil.
	Value any
}

// Tally counts one rule's effects, the deletes among them, and how many of those found their key.
// A deleted lease counts as a found key, since a reader was about to store that key.
type Tally struct {
	Rule                 uint16
	Done, Deletes, Found int
}

// apply carries out a batch of up to some thousand effects. A refused key holds up no other, nor does a shard
// that is known to be unreachable.
func (t *Target) apply(ctx context.Context, effects []effect.Effect) Outcome {
	var outcome Outcome
	pending := t.commands(effects)
	for round := 0; len(pending) > 0 && round < maxRounds; round++ {
		pipelines := sendAll(ctx, pending)
		pending = nil
		for _, pipeline := range pipelines {
			for _, c := range pipeline.commands {
				if pipeline.err != nil {
					outcome.Undelivered = append(outcome.Undelivered, c.effects...)
				} else {
					pending = append(pending, t.judge(c, &outcome)...)
				}
			}
		}
	}
	for _, c := range pending {
		outcome.Undelivered = append(outcome.Undelivered, c.effects...)
	}
	return outcome
}

// pipeline is the commands for one shard.
type pipeline struct {
	shard    *Shard
	commands []*command
	err      error
}

func sendAll(ctx context.Context, commands []*command) []*pipeline {
	var pipelines []*pipeline
	for _, c := range commands {
		i := slices.IndexFunc(pipelines, func(s *pipeline) bool { return s.shard == c.shard })
		if i < 0 {
			i, pipelines = len(pipelines), append(pipelines, &pipeline{shard: c.shard})
		}
		pipelines[i].commands = append(pipelines[i].commands, c)
	}
	each(pipelines, func(s *pipeline) { s.err = s.shard.send(ctx, s.commands) })
	return pipelines
}

// judge records a command's reply in the outcome, or returns the commands to send next.
func (t *Target) judge(c *command, outcome *Outcome) []*command {
	value, err := c.reply.Result()
	switch {
	case err == nil && len(c.then) > 0:
		return []*command{c.inSteps(c.then, t.shardOf(c.effects[0].Key))}
	case err == nil || errors.Is(err, redis.Nil):
		found, _ := value.(int64)
		outcome.tally(c, int(found))
		if c.verb.answers {
			outcome.Replies = append(outcome.Replies, Reply{Effects: c.effects, Value: value})
		}
	case t.clustered() && (redisclient.Code(err) == "MOVED" || redisclient.Code(err) == "ASK"):
		t.wake.Raise()
		_, address, _ := strings.Cut(strings.TrimPrefix(err.Error(), redisclient.Code(err)+" "), " ")
		c.shard, c.asking = t.shardAt(c.shard.resolve(address)), redisclient.Code(err) == "ASK"
		return []*command{c}
	case len(c.effects) > 1 && (redisclient.Refused(err) || redisclient.Code(err) == "TRYAGAIN"):
		return c.split()
	case redisclient.Code(err) == "TRYAGAIN" && c.verb.singleKeySteps != nil:
		return []*command{c.inSteps(c.verb.singleKeySteps, t.shardOf(c.effects[0].Key))}
	case redisclient.Refused(err):
		outcome.Refused = append(outcome.Refused, effect.Refusal{Effect: c.effects[0], Err: err})
	default:
		outcome.Undelivered = append(outcome.Undelivered, c.effects...)
	}
	return nil
}

func (o *Outcome) tally(c *command, found int) {
	rule, done := c.effects[0].Rule, len(c.effects)
	i := slices.IndexFunc(o.Tallies, func(t Tally) bool { return t.Rule == rule })
	if i < 0 {
		i, o.Tallies = len(o.Tallies), append(o.Tallies, Tally{Rule: rule})
	}
	o.Tallies[i].Done += done
	if c.verb.find != nil {
		o.Tallies[i].Deletes += done
		o.Tallies[i].Found += min(found, done)
	}
}
