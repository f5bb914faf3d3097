// Package kube reads policies and their Secrets from Kubernetes, and reaches their pods, with the rights of the person who runs a command.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/controllers"
	"github.com/unstale/unstale/internal/policy"
)

const (
	requestTimeout = 15 * time.Second
	// pageSize keeps each answer within requestTimeout, and spares the API server's memory.
	pageSize = 100
	policies = "cacheconsistencypolicies"
)

// Access is kubectl's flags. An empty one has kubectl's default.
type Access struct{ Kubeconfig, Context, Namespace string }

// Namespace is one namespace of one cluster.
type Namespace struct {
	Name string

	config *rest.Config
	client client.Client
}

// Open dials nothing yet.
func (a Access) Open() (*Namespace, error) {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = a.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: a.Context}
	overrides.Context.Namespace = a.Namespace
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, overrides)
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("found no cluster; set KUBECONFIG or --kubeconfig, or give a policy file with -f FILE")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.Timeout, config.WarningHandler = requestTimeout, rest.NoWarnings{}
	config.QPS = -1 // requests go one at a time, and the default would hold up the pages of a long list

	n, scheme := &Namespace{config: config}, runtime.NewScheme()
	if n.Name, _, err = kubeconfig.Namespace(); err != nil {
		return nil, err
	}
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	n.client, err = client.New(config, client.Options{Scheme: scheme})
	return n, err
}

// Get returns a policy as it is stored, with its status.
func (n *Namespace) Get(ctx context.Context, name string) (*v1alpha1.CacheConsistencyPolicy, error) {
	found := new(v1alpha1.CacheConsistencyPolicy)
	if err := n.client.Get(ctx, client.ObjectKey{Namespace: n.Name, Name: name}, found); apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w; choose another namespace with -n, or %w", err, n.lacks(rule(v1alpha1.GroupVersion.Group, policies, "get")))
	} else if err != nil {
		return nil, n.explain(err)
	}
	return found, nil
}

// Annotate sets one annotation of a policy.
func (n *Namespace) Annotate(ctx context.Context, name, annotation, value string) error {
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{annotation: value}}}) // texts cannot fail
	named := &v1alpha1.CacheConsistencyPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: name}}
	if err := n.client.Patch(ctx, named, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return n.explain(err)
	}
	return nil
}

// List visits every policy of the namespace, ordered by name.
func (n *Namespace) List(ctx context.Context, visit func(*v1alpha1.CacheConsistencyPolicy)) error {
	if err := n.list(ctx, n.Name, visit); err != nil {
		return n.explain(err)
	}
	return nil
}

// ListCluster visits every policy of every namespace.
func (n *Namespace) ListCluster(ctx context.Context, visit func(*v1alpha1.CacheConsistencyPolicy)) error {
	switch err := n.list(ctx, metav1.NamespaceAll, visit); {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; choose one namespace with -n, or ask for a ClusterRoleBinding to a ClusterRole with this rule:\n%s",
			err, rule(v1alpha1.GroupVersion.Group, policies, "list"))
	case meta.IsNoMatchError(err):
		return n.explain(err)
	default:
		return err
	}
}

func (n *Namespace) list(ctx context.Context, namespace string, visit func(*v1alpha1.CacheConsistencyPolicy)) error {
	for next := ""; ; {
		var page v1alpha1.CacheConsistencyPolicyList
		if err := n.client.List(ctx, &page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

// Load returns a policy whose Secrets are read when they are first needed, for as long as ctx lasts.
func (n *Namespace) Load(ctx context.Context, name string) (*policy.Policy, error) {
	found, err := n.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return &policy.Policy{CacheConsistencyPolicy: found, Surroundings: &surroundings{
		ctx: ctx, namespace: n, policy: found, restricted: controllers.RestrictsSecrets(ctx, n.client, found),
	}}, nil
}

func (n *Namespace) explain(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("this cluster does not have unstale's CRD; install the operator, or choose another cluster with --context")
	}
	return fmt.Errorf("in namespace %q: %w; choose with -n and --context, or give a policy file with -f FILE", n.Name, err)
}
