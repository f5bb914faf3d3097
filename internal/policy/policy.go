// Package policy gives a worker its policy and what surrounds it, from a file or from a pod's mounts.
package policy

import (
	"cmp"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// Policy is a defaulted, valid policy. Its spec is fixed for the life of the process.
type Policy struct {
	*v1alpha1.CacheConsistencyPolicy
	Surroundings

	// Relay is set in the pod of a policy whose SharedSource the operator runs.
	Relay *RelayRoute
}

// Surroundings are the things that can change while a worker runs. Every call gives their current state.
type Surroundings interface {
	credentials.Store

	// Requests returns the policy's annotations that start with v1alpha1.AnnotationPrefix.
	Requests() (map[string]string, error)
	// Started tells a lost checkpoint from a first start: it is true once a checkpoint has been written.
	Started() (bool, error)
	// MarkStarted records that a checkpoint has been written.
	MarkStarted() error
}

// StateID names the policy's checkpoint, lock and queue. Those of a dry run are apart, under a name that no policy can choose.
func (p *Policy) StateID() string {
	id := cmp.Or(p.Spec.StateID, p.FullName())
	if p.Spec.DryRun {
		return id + ":dry-run"
	}
	return id
}

// Started is false in a dry run: the start marker is about the real checkpoint, and a dry run has one of its own.
func (p *Policy) Started() (bool, error) {
	if p.Spec.DryRun {
		return false, nil
	}
	return p.Surroundings.Started()
}

// MarkStarted does nothing in a dry run, or the first real start would be taken for a gap and empty a warm cache.
func (p *Policy) MarkStarted() error {
	if p.Spec.DryRun {
		return nil
	}
	return p.Surroundings.MarkStarted()
}

// FullName is unique within a cluster, since a namespace cannot hold a dot.
func (p *Policy) FullName() string {
	return cmp.Or(p.Namespace, "default") + "." + p.Name
}
