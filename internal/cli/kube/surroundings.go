package kube

import (
	"context"
	"errors"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// surroundings reads from the API server the Secrets and ConfigMaps that a worker's pod would find mounted.
type surroundings struct {
	ctx        context.Context
	namespace  *Namespace
	policy     *v1alpha1.CacheConsistencyPolicy
	restricted bool
	// secrets spares the API server a request for every connection.
	secrets sync.Map
}

func (s *surroundings) Secret(name string) (map[string][]byte, error) {
	if data, known := s.secrets.Load(name); known {
		return data.(map[string][]byte), nil
	}
	var secret corev1.Secret
	if err := s.get("Secret", name, &secret); err != nil {
		return nil, err
	}
	s.secrets.Store(name, secret.Data)
	return secret.Data, nil
}

func (s *surroundings) ConfigMap(name string) (map[string][]byte, error) {
	var configMap corev1.ConfigMap
	if err := s.get("ConfigMap", name, &configMap); err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	return data, nil
}

func (s *surroundings) get(kind, name string, into client.Object) error {
	switch err := s.namespace.client.Get(s.ctx, client.ObjectKey{Namespace: s.namespace.Name, Name: name}, into); {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return problem.Stalled(v1alpha1.ReasonSecretMissing, "%s %q is missing; create it in namespace %q", kind, name, s.namespace.Name)
	default:
		return problem.Stalled(v1alpha1.ReasonSecretInvalid, "cannot read %s %q: %w; this command needs the right to get it", kind, name, err)
	}
}

func (s *surroundings) RestrictsSecrets() bool { return s.restricted }

func (s *surroundings) Requests() (map[string]string, error) { return map[string]string{}, nil }

func (s *surroundings) Started() (bool, error) { return s.policy.Status.StartedAt != nil, nil }

func (s *surroundings) MarkStarted() error {
	return errors.New("only the operator starts a policy that is on a cluster")
}
