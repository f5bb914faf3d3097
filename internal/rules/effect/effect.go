// Package effect describes what a change does to the cache.
//
// An Effect is ready for Redis. A request (a Refresh, a Prefix, a Lookup or a Sweep) is not: a job must first read the source or
// scan Redis to turn it into effects. Each request has a type of its own, so none can be sent to Redis by mistake.
package effect

// Verb is one kind of effect. Every verb is harmless when repeated.
type Verb uint8

const (
	// Delete removes Key.
	Delete Verb = iota
	// DeleteLeased removes the lease of Key, and then Key. It takes the place of a Delete whose rule has leases.
	DeleteLeased
	// DeleteField removes the field Arg of the hash Key.
	DeleteField
	// DeleteTagged reads some members of the set Key, for the caller to delete. Arg is a TagArg.
	DeleteTagged
	// RaiseCounter sets Key to a number that it never held.
	RaiseCounter
	// Publish sends the message Arg to the channel Key.
	Publish
	// Lease takes the lease of Key. The parts of Arg are a token, a lifetime in milliseconds and a condition.
	Lease
	// Store gives back the lease of Key, and writes Key if the lease was still held and nobody has written Key
	// since it was taken. The parts of Arg are the token, a lifetime in milliseconds or 0, and then a string,
	// the fields and values of a hash, or nothing.
	Store
	// AddToFilter adds the members Arg to the existence filter Key.
	AddToFilter
	// StepFilter carries out the bloom.Step Arg on the existence filter Key.
	StepFilter
	// Expire shortens the life of Key. The parts of Arg are the longest lifetime to leave alone, and the one to give.
	Expire
	// Read answers with the string or hash at Key, 0 if there is no such key, and 1 if it is of another type, or has more
	// bytes than the one part of Arg says.
	Read
)

// The conditions of a Lease.
const (
	// Regardless takes the lease from whoever holds it.
	Regardless = "regardless"
	// IfCached does so where the key exists, and else only removes the lease.
	IfCached = "ifCached"
	// IfFree leaves the lease to whoever holds it.
	IfFree = "ifFree"
)

// Effect is one thing that Redis can do to one key.
type Effect struct {
	Key string
	// Arg is the verb's second operand, if it has one.
	Arg string
	// Rule is the rule's index in the policy.
	Rule uint16
	Verb Verb
}

// Refusal is an effect that a reachable Redis would not carry out.
type Refusal struct {
	Effect

	Err error
}
