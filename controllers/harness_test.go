package controllers

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	testbed.Main(m)
}

// tenant is a restricted namespace on a real API server. Its operator serves only it, under the shipped RBAC.
type tenant struct {
	*testing.T
	*kubebed.APIServer
	namespace      string
	metricsAddress string
	stopOperator   func()
	// writes counts the operator's attempts to write, Events apart.
	writes atomic.Int64
}

func newTenant(t *testing.T) *tenant {
	t.Parallel()
	return tenantOf(t, testbed.Share(t, "kubernetes", kubebed.Start))
}

func tenantOf(t *testing.T, server *kubebed.APIServer) *tenant {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "tenant-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(t, server.Admin.Create(t.Context(), namespace))
	n := &tenant{T: t, APIServer: server, namespace: namespace.Name, metricsAddress: "0", stopOperator: func() {}}
	t.Cleanup(func() { n.stopOperator() })
	return n
}

// runOperator replaces the running operator, if there is one.
func (n *tenant) runOperator(settings string) *tenant {
	n.stopOperator()
	workers, err := ParseWorkerSettings(settings)
	require.NoError(n, err)
	config := rest.CopyConfig(n.Operator.Config())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeCounter{next, &n.writes} })
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		assert.NoError(n, Run(ctx, config, Options{Namespaces: []string{n.namespace}, MetricsAddress: n.metricsAddress, HealthAddress: "0", Workers: workers}))
	})
	n.stopOperator = func() { cancel(); running.Wait() }
	return n
}

type writeCounter struct {
	next  http.RoundTripper
	count *atomic.Int64
}

func (c writeCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !strings.Contains(request.URL.Path, "/events") {
		c.count.Add(1)
	}
	return c.next.RoundTrip(request)
}

func (n *tenant) sample(name string) *unstructured.Unstructured {
	file, err := os.Open("../config/samples/shop.yaml")
	require.NoError(n, err)
	defer file.Close()
	policy := kubebed.Objects(n, file)[0]
	policy.SetNamespace(n.namespace)
	policy.SetName(name)
	return policy
}

func (n *tenant) create(name string) { require.NoError(n, n.Admin.Create(n.Context(), n.sample(name))) }

func (n *tenant) patch(object client.Object, patch string, options ...client.PatchOption) error {
	converted, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(n, err)
	return n.Admin.Patch(n.Context(), object, client.RawPatch(types.MergePatchType, converted), options...)
}

func (n *tenant) edit(name, patch string) { require.NoError(n, n.patch(n.sample(name), patch)) }

// await returns the object of that name, once it exists and passes the test.
func await[T any, P interface {
	*T
	client.Object
}](n *tenant, name, what string, test func(P) bool) P {
	n.Helper()
	var object P
	defer func() {
		if n.Failed() {
			object.SetManagedFields(nil)
			n.Logf("%s was last: %s", name, toJSON(object))
		}
	}()
	testbed.Eventually(n, name+" "+what, func() bool {
		object = new(T)
		return n.Admin.Get(n.Context(), client.ObjectKey{Namespace: n.namespace, Name: name}, object) == nil && test(object)
	})
	return object
}

func exists[P any](P) bool { return true }

func (n *tenant) policy(name string) *v1alpha1.CacheConsistencyPolicy {
	return await(n, name, "exists", exists[*v1alpha1.CacheConsistencyPolicy])
}

// deployment waits for the one of the policy's present generation.
func (n *tenant) deployment(name string, r role) *appsv1.Deployment {
	policy := n.policy(name)
	return await(n, workerName(policy, r), "is current", func(d *appsv1.Deployment) bool {
		return d.Annotations[annotationGeneration] == generationOf(policy)
	})
}

// awaitCondition waits for a condition of the present generation, and checks what must hold of every status.
func (n *tenant) awaitCondition(name, kind, reason string) (*v1alpha1.CacheConsistencyPolicy, string) {
	n.Helper()
	policy := await(n, name, kind+" has the reason "+reason, func(p *v1alpha1.CacheConsistencyPolicy) bool {
		condition := meta.FindStatusCondition(p.Status.Conditions, kind)
		return condition != nil && condition.Reason == reason && p.Status.ObservedGeneration == p.Generation
	})
	verdicts := 0
	for _, condition := range policy.Status.Conditions {
		require.Equal(n, policy.Generation, condition.ObservedGeneration)
		if condition.Type == v1alpha1.ConditionStalled || condition.Type == v1alpha1.ConditionReconciling {
			require.Equal(n, metav1.ConditionTrue, condition.Status)
			verdicts++
		}
	}
	if isReady(&policy.Status) || policy.Spec.Suspend {
		verdicts++
	}
	require.Equal(n, 1, verdicts, "exactly one of Ready, Stalled, Reconciling and suspend: %v", policy.Status.Conditions)
	return policy, meta.FindStatusCondition(policy.Status.Conditions, kind).Message
}

// standIn is a pod whose worker is the test.
type standIn struct {
	*corev1.Pod
	tenant  *tenant
	handler atomic.Pointer[http.HandlerFunc]
	polls   atomic.Int64
}

func (n *tenant) runPod(name string, r role, status v1alpha1.PolicyStatus) *standIn {
	return n.runPodOf(n.deployment(name, r), answering(status))
}

func (n *tenant) runPodOf(deployment *appsv1.Deployment, handler http.HandlerFunc) *standIn {
	w := &standIn{tenant: n}
	w.handler.Store(&handler)
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		w.polls.Add(1)
		(*w.handler.Load())(response, request)
	}))
	n.Cleanup(server.Close)
	var err error
	w.Pod, err = n.RunPod(n.Context(), deployment, server.Listener.Addr().(*net.TCPAddr))
	require.NoError(n, err)
	return w
}

func (w *standIn) say(status v1alpha1.PolicyStatus) { w.serve(answering(status)) }

func (w *standIn) serve(handler http.HandlerFunc) {
	w.handler.Store(&handler)
	w.touch()
}

// touch spares the test the wait for the next poll.
func (w *standIn) touch() {
	require.NoError(w.tenant, w.tenant.patch(w.DeepCopy(), `metadata: {annotations: {touched: "`+strconv.FormatInt(time.Now().UnixNano(), 10)+`"}}`))
}

// awaitPolls lets that many further rounds, and the reconciles that follow them, go by.
func (w *standIn) awaitPolls(count int) {
	for range count {
		before := w.polls.Load()
		w.touch()
		testbed.Eventually(w.tenant, "a poll", func() bool { return w.polls.Load() > before })
	}
}

func (w *standIn) remove() {
	require.NoError(w.tenant, w.tenant.Admin.Delete(w.tenant.Context(), w.Pod))
}

func answering(status any) http.HandlerFunc {
	return func(response http.ResponseWriter, _ *http.Request) { _, _ = response.Write(toJSON(status)) }
}

func streaming() v1alpha1.PolicyStatus {
	return v1alpha1.PolicyStatus{
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonStreaming},
			{Type: v1alpha1.ConditionLagging, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected},
			{Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected},
		},
		Lag:           &metav1.Duration{Duration: 12345678},
		Checkpoint:    "binlog.000001:4",
		FailedDeletes: &v1alpha1.FailedDeletes{},
	}
}

func notReady(reason string) v1alpha1.PolicyStatus {
	return v1alpha1.PolicyStatus{Conditions: []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: "in the worker's words"},
	}}
}

func stalled(reason string) v1alpha1.PolicyStatus {
	status := notReady(reason)
	status.Conditions = append(status.Conditions, metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: reason})
	return status
}

// ready makes a policy, and a syncer that streams.
func (n *tenant) ready(name string) *standIn {
	n.create(name)
	leader := n.runPod(name, syncer, streaming())
	n.awaitCondition(name, v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
	return leader
}
