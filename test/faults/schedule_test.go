package faults

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// round is some faults that overlap, with a check after them.
type round struct {
	faults []fault
	// hold is how long all of them last together.
	hold time.Duration
	// idle stops the application before the faults end, so that no further write prompts unstale to look.
	idle bool
	// seed decides the rest: the rows, the shards, the gaps and the order in which the faults end.
	seed uint64
}

func (r round) String() string {
	names := make([]string, len(r.faults))
	for i, f := range r.faults {
		names[i] = f.name
	}
	return fmt.Sprintf("%s (%s, idle: %t)", strings.Join(names, " + "), r.hold, r.idle)
}

// plan returns rounds with at least that many faults. It deals them from a shuffled deck, so that each has its turn.
func plan(c config, seed uint64, faults int) (rounds []round) {
	name := fnv.New64()
	name.Write([]byte(c.String()))
	dice := rand.New(rand.NewPCG(seed, name.Sum64()))
	all := slices.DeleteFunc(slices.Concat(workerFaults, mysqlFaults, replicaFaults, tableFaults, redisFaults, brokerFaults, logFaults, relayFaults), func(f fault) bool {
		return f.fits != nil && !f.fits(c) || c.publisher != "" && breaksPublisher(f)
	})
	var deck []fault
	for dealt := 0; dealt < faults; {
		r := round{hold: between(dice, 300*time.Millisecond, 4*time.Second), idle: dice.IntN(3) == 0, seed: dice.Uint64()}
		// Some rounds have only faults that spare the items, or else another fault would excuse their keys.
		sparing := dice.IntN(6) == 0
		if sparing || dice.IntN(4) == 0 {
			r.hold = sparedBound + 2*time.Second // long enough to catch a lie while the faults last
		}
		for range 2 {
			if len(deck) == 0 {
				deck = slices.Clone(all)
				dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			if i := slices.IndexFunc(deck, func(f fault) bool { return !r.breaks(f.parts) && (f.sparesItems || !sparing) }); i >= 0 {
				r.faults = append(r.faults, deck[i])
				deck = slices.Delete(deck, i, i+1)
			}
		}
		if len(r.faults) == 0 {
			continue
		}
		if dice.IntN(4) == 0 && !r.breaks(truncate.parts) {
			r.faults = slices.Insert(r.faults, 0, truncate)
		}
		// For a while after the queue was used, a rollback may be swept. That would hide a lost delete, so it comes late.
		late := r.breaks("broker") && dealt > faults/3 || dealt > faults/2 && dice.IntN(3) > 0
		if late && !sparing && !r.breaks(refuseKeys.parts) {
			r.faults = slices.Insert(r.faults, 0, refuseKeys)
		}
		rounds, dealt = append(rounds, r), dealt+len(r.faults)
	}
	return rounds
}

// breaks reports whether the round breaks any of the parts.
func (r round) breaks(parts string) bool {
	return slices.ContainsFunc(r.faults, func(f fault) bool {
		return slices.ContainsFunc(strings.Fields(f.parts), func(part string) bool { return slices.Contains(strings.Fields(parts), part) })
	})
}

func (r round) sparesItems() bool {
	return !slices.ContainsFunc(r.faults, func(f fault) bool { return !f.sparesItems })
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(dice.Int64N(int64(most-least)))).Round(time.Millisecond)
}
