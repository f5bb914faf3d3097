// Package fanout expands effects into all that they imply in Redis: the deletes of a key's lease and copies, and of a tag set's
// members. It also orders them. The syncer and the retry worker both use it.
package fanout

import (
	"cmp"
	"slices"

	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

// ordered are the verbs that follow a batch's deletes, in this order.
var ordered = []effect.Verb{effect.DeleteTagged, effect.RaiseCounter, effect.Publish}

// Step carries out effects as they are given. It must not change the slice.
type Step func(effects []effect.Effect) ([]cache.Reply, error)

// Fanout applies one policy's rules. It is safe for concurrent use.
type Fanout struct {
	set      *rules.Set
	rules    []*rules.Rule
	mustStay func(key string) bool
	// plain says that no rule's effects reach beyond their own key, or must wait for others.
	plain bool
}

// New returns the Fanout of the rules. mustStay recognises counters and tag sets, which are not deleted even if
// a tag set names them.
func New(set *rules.Set, mustStay func(key string) bool) *Fanout {
	reaches := func(rule *rules.Rule) bool {
		return rule.Leases || rule.Copies > 0 || slices.ContainsFunc(ordered, func(verb effect.Verb) bool { return rule.Has(verb) })
	}
	return &Fanout{set: set, rules: set.Rules(), mustStay: mustStay, plain: !slices.ContainsFunc(set.Rules(), reaches)}
}

// Run passes step the effects and all that follow from them. A failed step holds up no other; the last failure is returned.
func (f *Fanout) Run(effects []effect.Effect, step Step) (failure error) {
	if f.plain {
		_, failure = step(effects)
		return failure
	}
	take := func(effects []effect.Effect) []cache.Reply {
		replies, err := step(effects)
		failure = cmp.Or(err, failure)
		return replies
	}
	var direct, tags, counters, messages []effect.Effect
	for _, e := range effects {
		switch e.Verb {
		case effect.DeleteTagged:
			// A cursor that has been through the retry queue may be another server's.
			tags = append(tags, from(effect.FirstCursor, e))
		case effect.RaiseCounter:
			counters = append(counters, e)
		case effect.Publish:
			messages = append(messages, e)
		default:
			direct = append(direct, e)
		}
	}
	take(f.withLeasesAndCopies(direct))
	for scans := range slices.Chunk(tags, tagsPerStep) {
		for len(scans) > 0 {
			var deletes []effect.Effect
			deletes, scans = f.members(take(scans))
			take(f.withLeasesAndCopies(deletes))
		}
	}
	// Counters and messages make readers look again, so they come last, when Redis holds no old value.
	take(counters)
	take(messages)
	return failure
}

// CrossesMasters says that a replay for any master must repeat the effect, even if its key is on another. A tag set and its
// members may be on different masters. And readers may have copied that master's stale values, into keys under the current
// generation counter or into their own memory, so counters and messages are repeated too.
func (f *Fanout) CrossesMasters(e effect.Effect) bool {
	return slices.Contains(ordered, e.Verb) || f.rules[e.Rule].Has(effect.DeleteTagged)
}

// CountersAfter returns the generation counters to raise again after deletes that came late, such as retried ones. Meanwhile a
// reader may have copied the stale values into keys under the current generation.
func (f *Fanout) CountersAfter(late []effect.Effect) (counters []effect.Effect) {
	for _, rule := range f.rules {
		if slices.ContainsFunc(late, func(e effect.Effect) bool {
			return e.Rule == rule.Index && e.Verb != effect.RaiseCounter && e.Verb != effect.Publish
		}) {
			counters = append(counters, f.set.Counters(rule)...)
		}
	}
	return counters
}

// ReachesOtherKeys says whether Run may expand the effect to other keys: a tag set's members, or a key's copies.
func (f *Fanout) ReachesOtherKeys(e effect.Effect) bool {
	return e.Verb == effect.DeleteTagged || f.hasCopies(e)
}

func (f *Fanout) hasCopies(e effect.Effect) bool {
	return e.Verb == effect.Delete && f.rules[e.Rule].Copies > 0 && keyspace.Original(e.Key) == e.Key
}

// withLeasesAndCopies makes each delete take the key's lease and copies too.
func (f *Fanout) withLeasesAndCopies(effects []effect.Effect) []effect.Effect {
	wide := make([]effect.Effect, 0, len(effects))
	for _, e := range effects {
		rule, hasCopies := f.rules[e.Rule], f.hasCopies(e)
		if e.Verb == effect.Delete && rule.Leases {
			e.Verb = effect.DeleteLeased
		}
		wide = append(wide, e)
		for n := 1; hasCopies && n <= int(rule.Copies); n++ {
			wide = append(wide, effect.Effect{Verb: e.Verb, Rule: e.Rule, Key: keyspace.Copy(e.Key, n)})
		}
	}
	return wide
}
