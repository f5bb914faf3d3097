package syncer

import (
	"maps"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
)

// ruleRecords describes a policy's rules by their names, so that a later leader can tell what an edit has done to each.
type ruleRecords map[string]checkpoint.RuleRecord

// recordsOf must give the same in every release, since checkpoints store the result.
func recordsOf(spec *v1alpha1.PolicySpec) ruleRecords {
	records := ruleRecords{}
	for _, rule := range spec.Rules {
		name := rule.Name
		rule.Name, rule.Filter, rule.WarmUp, rule.Sweep, rule.Leases, rule.Copies = "", nil, nil, v1alpha1.RuleSweep{}, false, 0
		if rule.Database == "" {
			rule.Database = policy.DefaultDatabase(spec)
		}
		records[name] = checkpoint.RuleRecord{Mapping: policy.Digest(rule), Keys: policy.Digest([]any{rule.Keys, rule.Values, rule.Effects, rule.Lookups})}
	}
	return records
}

// changedSince returns the rules that give keys which the checkpoint's did not, under whatever name.
func (now ruleRecords) changedSince(before checkpoint.State, set *rules.Set, fingerprint policy.Fingerprint) []*rules.Rule {
	if before.Rules == fingerprint.Rules {
		return nil
	}
	earlier := slices.Collect(maps.Values(before.RuleRecords))
	return slices.DeleteFunc(slices.Clone(set.Rules()), func(rule *rules.Rule) bool {
		return slices.ContainsFunc(earlier, func(was checkpoint.RuleRecord) bool { return was.Mapping == now[rule.Name].Mapping })
	})
}

// tolerates says whether the other rules may run though an edit has left this one with a misfit. They may if the rule was broken
// in the same way before, or never worked and only waits for its table. before is nil without a checkpoint.
func (now ruleRecords) tolerates(name string, misfit *problem.Problem, before *checkpoint.State) bool {
	waitsForTable := misfit.Reason == v1alpha1.ReasonTableMissing
	if before == nil {
		return waitsForTable
	}
	if was, known := before.RuleRecords[name]; known {
		return was.Broken && (waitsForTable || was.Mapping == now[name].Mapping)
	}
	for former, was := range before.RuleRecords {
		if _, stays := now[former]; !stays && !was.Broken && was.Keys == now[name].Keys {
			return false // the rule was renamed
		}
	}
	// A checkpoint without records does not say which rules worked.
	return waitsForTable && len(before.RuleRecords) > 0
}
