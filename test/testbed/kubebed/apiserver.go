// Package kubebed gives tests a real Kubernetes API server, and stands in for the kubelet and the workers.
package kubebed

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// registerTypes writes the shared scheme once, since the clients of earlier servers may be reading it.
var registerTypes = sync.OnceValue(func() error { return v1alpha1.AddToScheme(scheme.Scheme) })

// APIServer has the CRD and the operator's RBAC, and no controllers.
type APIServer struct {
	// Admin may do anything.
	Admin client.Client
	// Operator has exactly the rights of the operator's service account.
	Operator *envtest.AuthenticatedUser

	environment *envtest.Environment
}

// Start starts an API server for the length of the test.
func Start(t testbed.T) *APIServer {
	environment := &envtest.Environment{
		CRDDirectoryPaths:        []string{Path("config/crd/unstale.dev_cacheconsistencypolicies.yaml"), Path("config/crd/unstale.dev_sharedsources.yaml")},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: testbed.Patience},
		ErrorIfCRDPathMissing:    true,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: testbed.Patience,
		ControlPlaneStopTimeout:  testbed.Patience,
		ControlPlane: envtest.ControlPlane{
			Etcd:        &envtest.Etcd{Path: testbed.Tool(t, "kubernetes", "etcd")},
			APIServer:   &envtest.APIServer{Path: testbed.Tool(t, "kubernetes", "kube-apiserver")},
			KubectlPath: testbed.Tool(t, "kubernetes", "kubectl"),
		},
	}
	environment.ControlPlane.APIServer.Configure().Set("bind-address", "127.0.0.1").Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	config, err := environment.Start()
	t.Cleanup(func() { require.NoError(t, environment.Stop()) })
	require.NoError(t, err)
	require.NoError(t, registerTypes())

	server := &APIServer{environment: environment}
	server.Admin, err = client.New(config, client.Options{})
	require.NoError(t, err)
	for _, file := range []string{"config/default/namespace.yaml", "config/rbac/operator-rbac.yaml"} {
		content, err := os.Open(Path(file))
		require.NoError(t, err)
		for _, object := range Objects(t, content) {
			require.NoError(t, server.Admin.Create(context.Background(), object))
		}
		require.NoError(t, content.Close())
	}
	server.Operator, err = environment.AddUser(envtest.User{Name: "system:serviceaccount:unstale-system:unstale-operator"}, config)
	require.NoError(t, err)
	server.Operator.Config() // its first call writes, so it is made before tests share the server
	return server
}

// Kubeconfig returns the text of a kubeconfig for a new user, who has no rights yet.
func (s *APIServer) Kubeconfig(t testbed.T, name string) string {
	user, err := s.environment.AddUser(envtest.User{Name: name}, nil)
	require.NoError(t, err)
	text, err := user.KubeConfig()
	require.NoError(t, err)
	return string(text)
}

// Path finds a file of the repository.
func Path(relative string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "../../..", relative)
}

// Objects reads YAML documents.
func Objects(t testbed.T, manifest io.Reader) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(manifest); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}
