// Package v1alpha1 holds the types of the unstale.dev/v1alpha1 API.
// +kubebuilder:object:generate=true
// +groupName=unstale.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a policy.
const Kind = "CacheConsistencyPolicy"

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "unstale.dev", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &CacheConsistencyPolicy{}, &CacheConsistencyPolicyList{}, &SharedSource{}, &SharedSourceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
