package kube

import (
	"fmt"
	"strings"
)

// Lack names the RBAC rules that the user is without. Its text ends a sentence.
type Lack struct {
	namespace string
	rules     []string
}

func (l *Lack) Error() string {
	return fmt.Sprintf("ask for a Role in namespace %q with:\n%s", l.namespace, strings.Join(l.rules, "\n"))
}

func (n *Namespace) lacks(rules ...string) *Lack { return &Lack{namespace: n.Name, rules: rules} }

// lacksPods names both rules, so that nobody has to ask twice. A port-forward is a get over WebSocket, and else a create.
func (n *Namespace) lacksPods(refusal error) error {
	return fmt.Errorf("%w; %w", refusal, n.lacks(rule("", "pods", "list"), rule("", "pods/portforward", "get, create")))
}

// rule is an RBAC rule as YAML, to be pasted into a role.
func rule(group, resource, verbs string) string {
	return fmt.Sprintf("  - {apiGroups: [%q], resources: [%s], verbs: [%s]}", group, resource, verbs)
}
