package rules

import (
	"slices"

	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// LeasedKeys lets a client that sees only a key find the key's rule, if that has leases. The order gives the verdicts of Match:
// keys that nothing deletes, those that are surely a leased rule's, those that are surely another rule's, and the ambiguous.
func (p *Patterns) LeasedKeys() []contract.KeyPattern {
	var spared, ours, others, ambiguous []contract.KeyPattern
	// Rules that give the same keys share their leases, so the first of them serves.
	listed := map[string]bool{}
	add := func(list *[]contract.KeyPattern, shape pattern.Shape, entry contract.KeyPattern) {
		if entry.Regexp = pattern.Regexp(shape); !listed[entry.Regexp] {
			*list, listed[entry.Regexp] = append(*list, entry), true
		}
	}
	for _, glob := range p.set.protect {
		add(&spared, pattern.OfGlob(glob), contract.KeyPattern{})
	}
	for _, f := range p.mustStay {
		if f.Findable {
			add(&spared, f.unambiguous, contract.KeyPattern{})
		}
	}
	for _, rule := range p.set.rules {
		for _, f := range p.forms[rule.Index] {
			switch sure := f.Findable && !f.guessed; {
			case rule.Leases && f.Findable && rule.Sweep.OwnsPattern:
				add(&ours, f.possible, contract.KeyPattern{Rule: rule.Name})
			case rule.Leases && sure:
				add(&ours, f.unambiguous, contract.KeyPattern{Rule: rule.Name})
			case sure:
				add(&others, f.unambiguous, contract.KeyPattern{})
			}
			if rule.Leases {
				add(&ambiguous, f.possible, contract.KeyPattern{Rule: rule.Name, Ambiguous: true})
			}
		}
	}
	if len(ambiguous) == 0 {
		others = nil
	}
	return slices.Concat(spared, ours, others, ambiguous)
}
