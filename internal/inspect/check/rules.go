package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// These find the placeholders of other languages, and wildcards. A hash tag looks like {id}, and user:#profile may be meant as it
// stands, so such forms are suspect only in a key that has no placeholder of ours. #actor_id is suspect anywhere.
var (
	foreignPlaceholder = regexp.MustCompile(`(\$\{\w+\}|\{\{ ?\.?\w+ ?\}\}|%[sdv]\b|<\w+>|\*)|([#$](?:\w+_(?i:id)|\w*[a-z]I[dD]|(?i:id))\b)`)
	suspectInConstant  = regexp.MustCompile(`(\{\w+\})|(?:^|[^\pL\pN])([#$][\pL_][\pL\pN_]*)`)
)

// checkRules names every broken rule, and checks the others further.
func (c *checker) checkRules(foldTableNames bool) {
	spec := c.policy.Spec
	c.field = "spec.rules"
	var err error
	c.rules, err = rules.CompileSound(&spec, foldTableNames, func(rule string, err error) error {
		c.fail(rule, err, v1alpha1.ReasonInvalidRule)
		return nil
	})
	if err != nil {
		c.fail("", err, v1alpha1.ReasonInvalidRule)
		c.rules = new(rules.Set)
	}
	for _, rule := range c.rules.Rules() {
		c.checkSweepable(rule)
		c.checkQueryText(rule)
		for _, key := range rule.Templates() {
			c.checkProtected(rule, key)
		}
		for _, key := range rule.KeyTemplates() {
			c.checkTyping(rule, key)
		}
	}
	if spec.Suspend {
		c.warn(nil, v1alpha1.ReasonSuspended, v1alpha1.MessageSuspended).Field = "spec.suspend"
	}
}

func (c *checker) checkSweepable(rule *rules.Rule) {
	const consequence = "a change whose rows are unknown, such as a TRUNCATE, leaves stale keys and raises Degraded"
	lost := slices.IndexFunc(rule.Templates(), func(key *rules.Key) bool { return !key.Findable })
	switch {
	case rule.Sweep.Disabled:
		c.warn(rule, v1alpha1.ReasonNotSweepable, "sweep.disabled is set, so %s; remove it, or give the keys a short lifetime", consequence)
	case lost >= 0:
		c.warn(rule, v1alpha1.ReasonNotSweepable, "key %q has no letter or digit of its own by which a sweep could find it, so %s; "+
			"give the key a prefix, in the application and here", rule.Templates()[lost], consequence)
	case !rule.Complete():
		c.warn(rule, v1alpha1.ReasonNotSweepable, "a sweep cannot stand in for all of its effects and lookups, so %s; "+
			"give each of their keys a prefix, and each publish a sweepMessage", consequence)
	}
}

func (c *checker) checkTyping(rule *rules.Rule, key *rules.Key) {
	literals := key.Literals()
	text := strings.Join(literals, "\x00")
	found := foreignPlaceholder.FindStringSubmatch(text)
	if found == nil && !slices.Contains(literals, "") {
		found = suspectInConstant.FindStringSubmatch(text)
	}
	if found != nil {
		c.warn(rule, v1alpha1.ReasonKeyMistyped, "in key %q, %s is taken letter for letter; write #{column} for a column's value", key, found[1]+found[2])
	}
	if source := key.String(); source != strings.TrimSpace(source) {
		c.warn(rule, v1alpha1.ReasonKeyMistyped, "key %q begins or ends with white space, which is part of the key; remove it", key)
	}
}

func (c *checker) checkProtected(rule *rules.Rule, key *rules.Key) {
	literals := key.Literals()
	constant := !slices.Contains(literals, "")
	for _, glob := range c.policy.Spec.Target.Redis.Protect {
		if pattern.MatchGlob(glob, literals[0]) && (constant || strings.HasSuffix(glob, "*")) {
			c.warn(rule, v1alpha1.ReasonKeyProtected, "key %q is never deleted, because target.redis.protect has %q; narrow the glob, or remove the key", key, glob)
		}
	}
}
