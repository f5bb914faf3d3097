// Package rules maps changed rows to keys, and keys back to the rules that could have produced them.
package rules

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// The CRD states the same limits.
const (
	// MaxRules is the most rules in a policy.
	MaxRules = 128
	// MaxKeys is the most keys and values in a rule, together.
	MaxKeys = 32
)

// Set is a policy's rules. It is immutable and safe for concurrent use.
type Set struct {
	rules []*Rule
	// tableRules are the policy's rules, and the hidden rules that watch the tables of their lookups.
	tableRules []*Rule
	// mustStay holds the counters and tag sets that have a fixed name. Nothing may delete those.
	mustStay map[string]bool
	// protect holds the globs of keys that no rule may touch.
	protect []string
}

// Compile makes every check that needs no server. foldTableNames says that the server ignores the case of the names of
// databases and tables.
func Compile(spec *v1alpha1.PolicySpec, foldTableNames bool) (*Set, error) {
	return CompileSound(spec, foldTableNames, func(_ string, err error) error { return err })
}

// CompileSound is Compile that calls broken for each rule with a fault of its own, and leaves that rule out unless broken
// returns an error.
func CompileSound(spec *v1alpha1.PolicySpec, foldTableNames bool, broken func(rule string, err error) error) (*Set, error) {
	if len(spec.Rules) > MaxRules {
		return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy,
			"the policy has %d rules, and the limit is %d; use tablePattern, or split the policy", len(spec.Rules), MaxRules)
	}
	set := &Set{mustStay: map[string]bool{}, protect: append([]string{keyspace.Prefix + "*"}, spec.Target.Redis.Protect...)}
	var spent budget
	for _, given := range spec.Rules {
		rule, err := compileRule(given, policy.DefaultDatabase(spec), foldTableNames, &spent)
		switch {
		case errors.Is(err, errTooHeavy):
			return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy, "at rule %q, %w", given.Name, errTooHeavy)
		case err != nil:
			err = fmt.Errorf("rule %q: %w", given.Name, err)
		default:
			err = checkMustStay([]*Rule{rule})
		}
		if err != nil {
			if err := broken(given.Name, problem.Stalled(v1alpha1.ReasonInvalidRule, "%w", err)); err != nil {
				return nil, err
			}
			continue
		}
		for _, tableRule := range rule.tableRules() {
			tableRule.Index, set.tableRules = uint16(len(set.rules)), append(set.tableRules, tableRule)
		}
		set.rules = append(set.rules, rule)
	}
	if err := set.reconcile(); err != nil {
		return nil, problem.Stalled(v1alpha1.ReasonInvalidRule, "%w", err)
	}
	set.planValues(spec)
	return set, nil
}

// Rules returns the rules, in the policy's order.
func (s *Set) Rules() []*Rule { return s.rules }

// Databases names the databases that hold watched tables.
func (s *Set) Databases() []string {
	var names []string
	for _, rule := range s.tableRules {
		for _, table := range rule.tableNames() {
			names = append(names, table.Database)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Watches says whether a rule reads the table.
func (s *Set) Watches(table row.TableName) bool {
	return slices.ContainsFunc(s.tableRules, func(rule *Rule) bool { return rule.Watches(table) })
}

// Coverage is a digest that is the same for sets which name the same tables.
func (s *Set) Coverage() string {
	var names []string
	for _, rule := range s.tableRules {
		for _, table := range rule.tableNames() {
			names = append(names, fmt.Sprintf("%q%q%q", table.Database, table.Name, rule.TablePattern))
		}
	}
	slices.Sort(names)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(slices.Compact(names), ""))))
}

// Protected says whether a key is unstale's own, or listed in target.redis.protect.
func (s *Set) Protected(key string) bool { return protected(s, key) }

func protected[Key string | []byte](s *Set, key Key) bool {
	for _, glob := range s.protect {
		if pattern.MatchGlob(glob, key) {
			return true
		}
	}
	return false
}

// Affected returns the rules whose keys may be stale after an unseen change to a table. The zero table stands for any.
// If only the given columns changed, a rule that ignores them all is spared.
func (s *Set) Affected(table row.TableName, columns []string) []*Rule {
	var affected []*Rule
	for _, rule := range s.tableRules {
		if (table == row.TableName{} || rule.Watches(table)) && (len(columns) == 0 || slices.ContainsFunc(columns, rule.dependsOn)) {
			affected = append(affected, rule.declared())
		}
	}
	return slices.Compact(affected)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
