// Package check finds what would keep a policy from working, or from doing what its author means. It changes nothing.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
)

// Finding is a result for a person. Only its embedded part may go into status.
type Finding struct {
	v1alpha1.Finding

	// Example is a cached key that the finding is about.
	Example string `json:"example,omitempty"`
	// Field is the path of the part of the policy that the finding is about, such as spec.rules[2].
	Field string `json:"-"`
}

// Servers opens the source and the retry queue, of which there is more than one kind.
type Servers struct {
	Source func(context.Context) (source.Inspector, error)
	Queue  func() (retry.Queue, error)
}

// Offline makes the checks that need no server.
func Offline(p *policy.Policy) []Finding {
	c := &checker{policy: p}
	c.checkRules(false)
	return c.sorted()
}

// Online makes every check. A server that cannot be reached is a finding, and the other is still checked.
func Online(ctx context.Context, p *policy.Policy, servers Servers) []Finding {
	server, err := servers.Source(ctx)
	if err == nil {
		defer server.Close()
		return Connected(ctx, p, server, servers.Queue)
	}
	c := &checker{policy: p, openQueue: servers.Queue}
	c.checkRules(false)
	c.field = "spec.source"
	c.fail("", err, v1alpha1.ReasonSourceUnreachable)
	c.checkTarget(ctx)
	return c.sorted()
}

// Connected is Online for a source that has passed its start-up checks.
func Connected(ctx context.Context, p *policy.Policy, server source.Inspector, openQueue func() (retry.Queue, error)) []Finding {
	c := &checker{policy: p, source: server, openQueue: openQueue}
	c.checkRules(server.Traits().FoldsNames)
	c.field = "spec.source"
	if err := c.checkSource(ctx); err != nil {
		c.fail("", err, v1alpha1.ReasonSourceUnreachable)
	}
	c.checkTarget(ctx)
	return c.sorted()
}

// Failure describes an error as a finding. The reason is used unless the error has its own.
func Failure(err error, reason string) Finding {
	found := problem.From(err, reason)
	return Finding{Finding: v1alpha1.Finding{Severity: v1alpha1.SeverityError, Reason: found.Reason, Message: found.Error()}}
}

type checker struct {
	policy    *policy.Policy
	source    source.Inspector
	openQueue func() (retry.Queue, error)
	// rules are those that compile.
	rules *rules.Set
	// fitting are the rules that are known to fit tables.
	fitting  []*rules.Rule
	tables   []*row.Table
	findings []Finding
	// field is the part of the policy that is being checked.
	field string
}

func (c *checker) fail(rule string, err error, reason string) {
	finding := Failure(err, reason)
	finding.Rule, finding.Field = rule, c.field
	c.findings = append(c.findings, finding)
}

// warn adds a finding, which is valid until the next is added. The rule may be nil.
func (c *checker) warn(rule *rules.Rule, reason, format string, args ...any) *Finding {
	finding := v1alpha1.Finding{Severity: v1alpha1.SeverityWarning, Reason: reason, Message: fmt.Sprintf(format, args...)}
	if rule != nil {
		finding.Rule, finding.Message = rule.Name, fmt.Sprintf("rule %q: %s", rule.Name, finding.Message)
	}
	c.findings = append(c.findings, Finding{Finding: finding, Field: c.field})
	return &c.findings[len(c.findings)-1]
}

// sorted puts errors first, and gives the findings about a rule that rule's field.
func (c *checker) sorted() []Finding {
	for i, finding := range c.findings {
		if at := slices.IndexFunc(c.policy.Spec.Rules, func(rule v1alpha1.Rule) bool { return rule.Name == finding.Rule }); at >= 0 {
			c.findings[i].Field = fmt.Sprintf("spec.rules[%d]", at)
		}
	}
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return slices.Compact(c.findings)
}
