package rules

import "fmt"

// MaxWeight bounds the expressions of a policy, together. An expression weighs at least its length in bytes.
const MaxWeight = 1 << 20

var errTooHeavy = fmt.Errorf("the expressions of the policy pass the limit of %d MiB in all; use plain #{column} placeholders, or split the policy", MaxWeight>>20)

// budget is the weight that has been compiled so far. It is checked after each key, so that a refusal comes quickly.
type budget int

func (b *budget) spend(weight int) error {
	if *b += budget(weight); *b > MaxWeight {
		return errTooHeavy
	}
	return nil
}

func (k *Key) weight() int {
	weight := k.Weight()
	if k.operand != nil {
		weight += k.operand.Weight()
	}
	return weight
}
