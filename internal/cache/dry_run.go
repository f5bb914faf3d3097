package cache

import (
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/rules/effect"
)

// permitted returns the verb itself, or in a dry run a stand-in that changes nothing and gives no Reply. Every effect passes
// here, so a new verb writes nothing in a dry run unless it claims to be readOnly.
func (t *Target) permitted(v *verb) *verb {
	switch {
	case !t.dryRun || v.readOnly:
		return v
	case v.find != nil:
		return &verb{command: v.find, find: v.find}
	}
	return &verb{command: t.doNothing}
}

func (t *Target) doNothing(effects []effect.Effect) []any {
	return []any{"EVAL", redisclient.ProbeScript, 1, t.checkpointKey(t.slot(effects[0].Key))}
}

func findField(effects []effect.Effect) []any {
	return []any{"HEXISTS", effects[0].Key, effects[0].Arg}
}

func findKeys(effects []effect.Effect) []any {
	words := []any{"EXISTS"}
	for i := range effects {
		words = append(words, &effects[i].Key)
	}
	return words
}
