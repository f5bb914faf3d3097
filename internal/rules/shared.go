package rules

import (
	"fmt"
	"slices"
	"sync"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// reconcile handles templates that give the same keys. Their rules get the same leases and copies, and a rule that would delete a
// counter or a tag set is refused.
func (s *Set) reconcile() error {
	if err := checkMustStay(s.rules); err != nil {
		return err
	}
	for _, rule := range s.rules {
		for _, key := range rule.allKeys {
			if key.mustStay() && key.fixed() {
				s.mustStay[key.prefix] = true
			}
		}
	}
	deleting := deletersOf(s.rules)
	// Leases and copies go for all keys of a rule, so what it gains through one key it passes on through the others.
	for changed := true; changed; {
		changed = false
		for _, group := range deleting {
			changed = shareLeasesAndCopies(group) || changed
		}
	}
	return nil
}

func checkMustStay(rules []*Rule) error {
	deleting := sync.OnceValue(func() map[string][]*Rule { return deletersOf(rules) })
	for _, rule := range rules {
		for _, key := range rule.allKeys {
			if !key.mustStay() {
				continue
			}
			if others := deleting()[key.literalText()]; others != nil {
				return fmt.Errorf("rule %q deletes %q, which rule %q needs for %s; remove it from keys and values", others[0].Name, key, rule.Name, key.action)
			}
		}
	}
	return nil
}

// deletersOf groups rules by the literalText of the keys that they delete.
func deletersOf(rules []*Rule) map[string][]*Rule {
	deleting := map[string][]*Rule{}
	for _, rule := range rules {
		for _, key := range rule.allKeys {
			if key.action == effect.Delete {
				text := key.literalText()
				deleting[text] = append(deleting[text], rule)
			}
		}
	}
	return deleting
}

// literalText is the same for keys with the same literal text, around placeholders in the same places.
func (k *Key) literalText() string { return fmt.Sprintf("%q%q", k.prefix, k.Literals()) }

// shareLeasesAndCopies makes every rule that deletes a key also delete the lease and the copies that its readers use.
func shareLeasesAndCopies(group []*Rule) (changed bool) {
	leases, copies := false, group[0].Copies
	for _, rule := range group {
		leases, copies = leases || rule.Leases, max(copies, rule.Copies)
	}
	for _, rule := range group {
		changed = changed || rule.Leases != leases || rule.Copies != copies
		rule.Leases, rule.Copies = leases, copies
	}
	return changed
}

// sharingSteps bounds the work of Sharing to about half a second. Past it, rules count as sharing keys.
const sharingSteps = 60_000_000

// Sharing gives, for each rule, the ascending indexes of the rules that can act on one of its keys, itself included. It errs only
// towards too many. Placeholders match as in Patterns, so a column of a table that is not among tables may hold any text.
// Channels are not keys.
func (s *Set) Sharing(tables []*row.Table) [][]int {
	reach := make([][]pattern.Outline, len(s.rules))
	for _, rule := range s.tableRules {
		reach[rule.Index] = append(reach[rule.Index], rule.reach(tables)...)
	}
	sharing, comparer := make([][]int, len(s.rules)), pattern.Comparer{Steps: sharingSteps}
	for i := range reach {
		for j := range i {
			if comparer.AnyOverlap(reach[i], reach[j]) {
				sharing[i], sharing[j] = append(sharing[i], j), append(sharing[j], i)
			}
		}
		sharing[i] = append(sharing[i], i)
	}
	return sharing
}

// reach outlines the keys on which a row of the rule's own table can have an effect.
func (r *Rule) reach(tables []*row.Table) (outlines []pattern.Outline) {
	watched := r.KeyTables(tables)
	for _, key := range slices.DeleteFunc(r.emitted(), func(k *Key) bool { return k.action == effect.Publish || k.action == effect.LookUp }) {
		for _, f := range formsOf(r, key, watched) {
			outlines = append(outlines, pattern.OutlineOf(f.possible))
		}
		if key.action == effect.DeleteTagged {
			outlines = append(outlines, pattern.OutlineOfGlob(key.members))
		}
	}
	return outlines
}
