package mysql

import (
	"context"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/relay"
)

// The two ends of a shared source, and what passes between them. How it passes is up to the caller.
type (
	// Hub is the relay's end.
	Hub = relay.Hub
	// HubCounts is from Hub.Counts.
	HubCounts = relay.Counts
	// Relay is how a member reaches a Hub.
	Relay = conn.Relay
	// Question is for Hub.Answer.
	Question = conn.Question
	// Answer is from Hub.Answer.
	Answer = conn.Answer
	// Subscription is for Hub.Feed.
	Subscription = conn.Subscription
)

// ConnectMember is Connect for an account that can only SELECT, since a relay brings the changes.
func ConnectMember(ctx context.Context, spec v1alpha1.MySQL, store credentials.Store, relay Relay) (*Source, error) {
	server, err := conn.ConnectMember(ctx, spec, store, relay)
	if err != nil {
		return nil, err
	}
	return &Source{server: server, hasReplicas: len(spec.ReadReplicas) > 0}, nil
}

// ConnectHub checks that the server can show every change, and that the account may see them.
func ConnectHub(ctx context.Context, spec *v1alpha1.SharedSourceSpec, store credentials.Store) (*Hub, error) {
	given := spec.MySQL
	address, err := credentials.Address(store, given.Address, &given.SecretRef, "3306")
	if err != nil {
		return nil, err
	}
	server, err := conn.Connect(ctx, v1alpha1.MySQL{Address: given.Address, SecretRef: given.SecretRef, TLS: given.TLS, LosslessFailover: given.LosslessFailover}, store)
	if err != nil {
		return nil, err
	}
	return relay.NewHub(server, address, int(spec.MaxCatchUpStreams)), nil
}

// Shown gives what a member may know of a Hub's error.
func Shown(err error) *problem.Problem { return relay.Shown(err) }
