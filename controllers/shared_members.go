package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

// tokenSeconds is the life of a member's token. The kubelet renews it with a fifth of that left.
const tokenSeconds = 3600

// sourceOf names the SharedSource of a policy whose relay the operator runs.
func sourceOf(policy *v1alpha1.CacheConsistencyPolicy) (key client.ObjectKey, member bool) {
	shared := policy.Spec.Source.Shared
	if shared == nil || len(shared.Addresses) > 0 {
		return key, false
	}
	return client.ObjectKey{Namespace: cmp.Or(shared.Namespace, policy.Namespace), Name: shared.Name}, true
}

// join gives a member's syncer the way to its relay, and a token that is good for nothing else. A suspended policy needs
// neither, and must be able to stop whatever has become of its SharedSource.
func (s *sharedSources) join(ctx context.Context, policy *v1alpha1.CacheConsistencyPolicy, template *corev1.PodTemplateSpec) error {
	key, member := sourceOf(policy)
	if !member || policy.Spec.Suspend {
		return nil
	}
	route, err := s.route(ctx, key)
	if err != nil {
		return err
	}
	template.Annotations[annotationAssignment] = s.operator.settings.assignment(policy, route)
	template.Spec.ServiceAccountName = "default" // only its namespace counts
	mount(&template.Spec, "relay-token", workerpolicy.TokenDir, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Audience: workerpolicy.Audience(key.Namespace, key.Name), ExpirationSeconds: new(int64(tokenSeconds)), Path: workerpolicy.TokenFile,
		}}},
	}})
	return nil
}

// route reads only caches. Why there is none is a Problem for the member's status.
func (s *sharedSources) route(ctx context.Context, key client.ObjectKey) (*workerpolicy.RelayRoute, error) {
	if unavailable := s.unavailable.Load(); unavailable != nil {
		return nil, unavailable
	}
	if len(s.served) > 0 && !slices.Contains(s.served, key.Namespace) {
		return nil, problem.Stalled(v1alpha1.ReasonSharedSourceMissing,
			"the operator does not serve the namespace of SharedSource %s; correct source.shared.namespace, or ask the platform team to add it to the chart's namespaces", key)
	}
	source := &v1alpha1.SharedSource{}
	if err := s.cache.Get(ctx, key, source); apierrors.IsNotFound(err) || source.DeletionTimestamp != nil {
		return nil, problem.Stalled(v1alpha1.ReasonSharedSourceMissing,
			"there is no SharedSource %s; correct the name and the namespace in source.shared, or ask the platform team to create it", key)
	} else if err != nil {
		return nil, fmt.Errorf("read SharedSource %s: %w", key, err)
	}

	service, published := &corev1.Service{}, &corev1.ConfigMap{}
	name := client.ObjectKey{Namespace: key.Namespace, Name: relayName(source)}
	err := errors.Join(client.IgnoreNotFound(s.operator.client.Get(ctx, name, service)), client.IgnoreNotFound(s.operator.client.Get(ctx, name, published)))
	if err != nil {
		return nil, fmt.Errorf("read the objects of SharedSource %s: %w", key, err)
	}
	route := &workerpolicy.RelayRoute{
		Address:    net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(workerpolicy.RelayPort)),
		ServerName: relayServerName(source),
		PlainText:  source.Spec.PlainText,
	}
	if needsCertificate(source) && metav1.IsControlledBy(published, source) {
		route.Certificate = published.Data[corev1.TLSCertKey]
	}
	if !metav1.IsControlledBy(service, source) || needsCertificate(source) && route.Certificate == "" {
		return nil, problem.Passing(v1alpha1.ReasonStarting,
			"waiting for the relay of SharedSource %s to be set up; if that lasts, the platform team should run kubectl -n %s describe sharedsource %s", key, key.Namespace, key.Name)
	}
	return route, nil
}

// announceRoute wakes the members only if their route has changed, since there may be thousands.
func (s *sharedSources) announceRoute(ctx context.Context, key client.ObjectKey, memory *sharedMemory) error {
	route, err := s.route(ctx, key)
	if _, absent := errors.AsType[*problem.Problem](err); err != nil && !absent {
		return err
	}
	digest := workerpolicy.Digest(route)
	if digest == memory.route {
		return nil
	}
	if err := s.wakeMembers(ctx, key); err != nil {
		return err
	}
	memory.route = digest
	return nil
}

func (s *sharedSources) wakeMembers(ctx context.Context, key client.ObjectKey) error {
	var policies v1alpha1.CacheConsistencyPolicyList
	if err := s.operator.client.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the members: %w", err)
	}
	for i := range policies.Items {
		if named, member := sourceOf(&policies.Items[i]); member && named == key {
			s.operator.wake(client.ObjectKeyFromObject(&policies.Items[i]))
		}
	}
	return nil
}
