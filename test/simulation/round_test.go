package simulation

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// plan returns a source of rounds. It deals the faults from a shuffled deck, so that each has its turn.
func plan(c config, dice *rand.Rand) (next func() []fault) {
	fitting := slices.DeleteFunc(slices.Clone(allFaults), func(f fault) bool { return f.fits != nil && !f.fits(c) })
	var deck []fault
	return func() (round []fault) {
		for range 1 + dice.IntN(4) {
			if len(deck) == 0 {
				deck = slices.Clone(fitting)
				dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			free := func(f fault) bool {
				return !slices.ContainsFunc(round, f.clashes)
			}
			if i := slices.IndexFunc(deck, free); i >= 0 {
				round, deck = append(round, deck[i]), slices.Delete(deck, i, i+1)
			}
		}
		return round
	}
}

func (f fault) clashes(other fault) bool {
	return slices.ContainsFunc(strings.Fields(f.parts), func(part string) bool { return slices.Contains(strings.Fields(other.parts), part) })
}

// play lets faults overlap while the application runs, ends them in random order, and checks the cache once all is over.
func (w *world) play(round []fault, total *tally) {
	w.fill()
	sweeps, app := w.story.itemSweeps.Load(), w.startApplication()
	if w.checker.Spared = ""; !slices.ContainsFunc(round, func(f fault) bool { return !f.sparesItems }) {
		w.checker.Spared = "item"
		total.sparedRounds++
	}
	var ends []func()
	for _, f := range round {
		w.pass(w.between(0, time.Second))
		w.log.Info("FAULT BEGINS: " + f.name)
		end := f.begin(w)
		ends = append(ends, func() {
			w.log.Info("FAULT ENDS: " + f.name)
			end()
		})
	}
	hold := w.between(0, 5*time.Second)
	if w.dice.IntN(4) == 0 {
		hold = 2*maxStaleness + 2*time.Second // long enough to catch status in a lie while the faults last
	}
	w.pass(hold)
	// Without further writes, nothing prompts unstale to look at Redis.
	if w.dice.IntN(3) == 0 {
		app.stop()
	}
	twoLeaders := false
	for _, i := range w.dice.Perm(len(ends)) {
		twoLeaders = twoLeaders || w.machines[0].leads() && w.machines[1].leads()
		ends[i]()
		w.pass(w.between(0, 500*time.Millisecond))
	}
	app.stop()
	app.running.Wait()
	w.background.Wait()
	maySweep := slices.ContainsFunc(round, func(f fault) bool { return f.maySweep })
	if maySweep {
		w.pass(noticeTime) // or the sweep would be blamed on the next round
	}
	total.compared += w.settle()

	total.faults, total.rounds, total.writes = total.faults+len(round), total.rounds+1, total.writes+app.writes
	if twoLeaders {
		total.twoLeaders++
	}
	if w.story.itemSweeps.Load() > sweeps {
		total.sweptRounds++
		if w.failure == nil && !maySweep {
			w.failure = errors.New("the items were swept for nothing")
		}
		w.pass(saveTime) // a sweep whose end is not in the checkpoint is rightly repeated after the next round's crash
	}
}

const (
	// noticeTime is how long an idle syncer may take to notice that a master has lost writes.
	noticeTime = 2500 * time.Millisecond
	// saveTime is how long an idle syncer may take to save its checkpoint.
	saveTime = 1250 * time.Millisecond
)
