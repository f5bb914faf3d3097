package rules

import (
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/rules/effect"
)

// reconcile handles templates that give the same keys. Their rules get the same leases and copies, and a rule that would delete a
// counter or a tag set is refused.
func (s *Set) reconcile() error {
	for _, rule := range s.rules {
		for _, key := range rule.allKeys {
			if key.mustStay() && key.fixed() {
				s.mustStay[key.prefix] = true
			}
			if !key.mustStay() && (key.action != effect.Delete || !rule.Leases && rule.Copies == 0) {
				continue
			}
			for _, other := range s.deleting(key) {
				if key.mustStay() {
					return fmt.Errorf("rule %q deletes %q, which rule %q needs for %s; remove it from keys and values", other.Name, key, rule.Name, key.action)
				}
				// Whichever rule deletes the key must also delete the lease and the copies that its readers use.
				other.Leases, other.Copies = other.Leases || rule.Leases, max(other.Copies, rule.Copies)
			}
		}
	}
	return nil
}

// deleting returns the rules that delete keys with the same literal text as key, around placeholders in the same places.
func (s *Set) deleting(key *Key) (found []*Rule) {
	for _, rule := range s.rules {
		for _, other := range rule.allKeys {
			if other.action == effect.Delete && other.prefix == key.prefix && slices.Equal(other.Literals(), key.Literals()) {
				found = append(found, rule)
			}
		}
	}
	return found
}
