package controllers

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// maxGrantBytes leaves room for the signing keys and the certificate within the 1 MiB of a ConfigMap.
const maxGrantBytes = 900 << 10

func namespaceList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	return list
}

// resolve turns selectors into namespaces. It never fails, since the earlier grants would then stay in force: what it cannot
// resolve it leaves out, and says so.
func (s *sharedSources) resolve(ctx context.Context, grants []v1alpha1.Grant) ([]v1alpha1.Grant, *problem.Problem) {
	var trouble *problem.Problem
	namespaces := namespaceList()
	switch first := slices.IndexFunc(grants, func(grant v1alpha1.Grant) bool { return grant.NamespaceSelector != nil }); {
	case first < 0:
	case !s.seesNamespaces:
		trouble = problem.Stalled(v1alpha1.ReasonGrantIncomplete,
			"spec.grants[%d].namespaceSelector matches nothing, as the operator may not list namespaces (the chart's value namespaces gives it only Roles); "+
				"name them in the grant's namespaces, or let the operator list and watch namespaces and restart it", first)
	default:
		if err := s.cache.List(ctx, namespaces, client.UnsafeDisableDeepCopy); err != nil {
			trouble = problem.Passing(v1alpha1.ReasonGrantIncomplete, "no namespaceSelector matches, as namespaces cannot be listed: %w", err)
		}
	}
	resolved, incomplete := resolveAmong(namespaces.Items, grants, maxGrantBytes)
	return resolved, cmp.Or(trouble, incomplete)
}

// resolveAmong fills room bytes: first with the grants, then with the oldest namespaces, so that a new one pushes out no other.
func resolveAmong(namespaces []metav1.PartialObjectMetadata, grants []v1alpha1.Grant, room int) (resolved []v1alpha1.Grant, trouble *problem.Problem) {
	tooLarge := func(subject, name any) *problem.Problem {
		return problem.Stalled(v1alpha1.ReasonGrantIncomplete,
			"the grants do not fit in a ConfigMap, so %v %v and all later ones are left out; merge grants, or narrow their selectors", subject, name)
	}
	var selectors []labels.Selector
	for i, grant := range grants {
		selector, err := metav1.LabelSelectorAsSelector(grant.NamespaceSelector)
		if err != nil {
			selector = labels.Nothing()
			trouble = cmp.Or(trouble, problem.Stalled(v1alpha1.ReasonGrantIncomplete, "spec.grants[%d].namespaceSelector matches nothing: %w; correct it", i, err))
		}
		grant.NamespaceSelector, grant.Namespaces = nil, slices.Clone(grant.Namespaces)
		if room -= len(toJSON(grant)) + len(`,"namespaces":[],`); room < 0 {
			return resolved, tooLarge("grant", i)
		}
		resolved, selectors = append(resolved, grant), append(selectors, selector)
	}
	slices.SortFunc(namespaces, func(a, b metav1.PartialObjectMetadata) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, namespace := range namespaces {
		for i, selector := range selectors {
			if !selector.Matches(labels.Set(namespace.Labels)) || slices.Contains(grants[i].Namespaces, namespace.Name) {
				continue
			}
			if room -= len(namespace.Name) + len(`"",`); room < 0 {
				return resolved, tooLarge("namespace", namespace.Name)
			}
			resolved[i].Namespaces = append(resolved[i].Namespaces, namespace.Name)
		}
	}
	return resolved, trouble
}
