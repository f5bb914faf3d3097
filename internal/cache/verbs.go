package cache

import (
	"github.com/unstale/unstale/internal/contract/bloom"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules/effect"
)

// keysPerCommand keeps one command from holding up Redis's other clients for much over a millisecond.
const keysPerCommand = 1000

// verb says how effects of one kind become Redis commands.
type verb struct {
	// most is how many effects fit one command. They share a slot and a rule.
	most int
	// command returns the command's words. An integer reply counts the keys that were found.
	command func(effects []effect.Effect) []any
	// find is set for a verb that deletes. Its command counts what would be deleted, and changes nothing.
	find func(effects []effect.Effect) []any
	// readOnly lets the command run in a dry run.
	readOnly bool
	// answers puts each reply in the Outcome.
	answers bool
	// uncapped exempts the verb from the Sender's cap on the rate. Either its job has a rate limit of its own, or, as for Store,
	// the key was already counted when its lease was taken.
	uncapped bool
	// singleKeySteps, if set, does for one effect what command does, in steps of one key each. Redis refuses a command on
	// several keys while their slot is being moved.
	singleKeySteps []verb
}

var verbs = [...]verb{
	effect.Lease:        takeLeases,
	effect.Expire:       expireKeys,
	effect.Read:         readValues,
	effect.Store:        storeValues,
	effect.Delete:       deleteKeys,
	effect.DeleteLeased: {most: keysPerCommand / 2, command: unlinkLeased, find: findKeys, singleKeySteps: []verb{{command: unlinkLease}, deleteKeys}},
	effect.DeleteField:  {most: 1, command: deleteField, find: findField},
	effect.DeleteTagged: {most: 1, command: readMembers, readOnly: true, answers: true},
	effect.RaiseCounter: {most: 1, command: raiseCounter},
	effect.Publish:      {most: 1, command: publish},
	effect.AddToFilter:  {most: 1, command: scriptOnKey(bloom.AddScript)},
	effect.StepFilter:   {most: 1, command: scriptOnKey(bloom.StepScript), answers: true, uncapped: true},
}

var deleteKeys = verb{most: keysPerCommand, command: unlink, find: findKeys}

func unlink(effects []effect.Effect) []any {
	words := make([]any, 1, 1+len(effects))
	words[0] = "UNLINK"
	for i := range effects {
		words = append(words, &effects[i].Key) // a pointer is boxed without allocating
	}
	return words
}

func unlinkLeased(effects []effect.Effect) []any {
	words := make([]any, 1, 1+2*len(effects))
	words[0] = "UNLINK"
	for i := range effects {
		words = append(words, keyspace.Lease(effects[i].Key), &effects[i].Key)
	}
	return words
}

func unlinkLease(effects []effect.Effect) []any {
	return []any{"UNLINK", keyspace.Lease(effects[0].Key)}
}

// scriptOnKey makes the command of a verb that runs a script on one effect's key, with its Arg.
func scriptOnKey(script string) func([]effect.Effect) []any {
	return func(effects []effect.Effect) []any { return []any{"EVAL", script, 1, effects[0].Key, effects[0].Arg} }
}
