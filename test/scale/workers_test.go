package scale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

// workers answers for every pod, each at a loopback address of its own.
type workers struct {
	mu    sync.Mutex
	pods  map[string]*standIn
	polls int
	// longestGap is between two polls of one syncer.
	longestGap time.Duration
}

type standIn struct {
	policy      string
	syncer      bool
	stale       bool
	lastAskedAt time.Time
}

// runWorkers gives every Deployment a pod, and reports on both as fully as Kubernetes would.
func (c *cluster) runWorkers() *workers {
	w := &workers{pods: map[string]*standIn{}}
	server := &httptest.Server{Listener: c.listenOnAllOfLoopback(), Config: &http.Server{Handler: w, ReadTimeout: time.Minute}}
	server.Start()
	c.Cleanup(server.Close)
	var deployments appsv1.DeploymentList
	require.NoError(c, c.Admin.List(c.Context(), &deployments))
	c.each(len(deployments.Items), func(ctx context.Context, i int) error {
		deployment := &deployments.Items[i]
		address := &net.TCPAddr{IP: net.IPv4(127, byte(1+i>>16), byte(i>>8), byte(i)), Port: server.Listener.Addr().(*net.TCPAddr).Port}
		w.mu.Lock()
		w.pods[address.String()] = &standIn{policy: deployment.OwnerReferences[0].Name, syncer: strings.HasSuffix(deployment.Name, "-syncer")}
		w.mu.Unlock()
		if _, err := c.RunPod(ctx, deployment, address); err != nil {
			return err
		}
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
			Conditions: []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable", Message: "Deployment has minimum availability."},
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable", Message: deployment.Name + " has successfully progressed."},
			},
		}
		return c.Admin.Status().Update(ctx, deployment)
	})
	return w
}

func (c *cluster) listenOnAllOfLoopback() net.Listener {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		outer := socket.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "lo") })
		return errors.Join(outer, err)
	}}
	listener, err := config.Listen(c.Context(), "tcp4", ":0")
	require.NoError(c, err)
	return listener
}

func (w *workers) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	now := time.Now()
	w.mu.Lock()
	pod := w.pods[request.Host]
	if pod.syncer && !pod.lastAskedAt.IsZero() {
		w.longestGap = max(w.longestGap, now.Sub(pod.lastAskedAt))
	}
	pod.lastAskedAt = now
	w.polls++
	asked := *pod
	w.mu.Unlock()
	_ = json.NewEncoder(response).Encode(asked.status(now))
}

// status is that of an idle worker beside other traffic: no two answers of a syncer are the same.
func (s standIn) status(now time.Time) v1alpha1.PolicyStatus {
	status := v1alpha1.PolicyStatus{ObservedGeneration: 1, Conditions: worker.Readiness(nil), FailedDeletes: &v1alpha1.FailedDeletes{}}
	if s.syncer {
		age, fresh := &metav1.Duration{Duration: time.Duration(now.Nanosecond() / 10)}, worker.Fresh(5*time.Second)
		if s.stale {
			age, fresh = &metav1.Duration{Duration: time.Minute}, worker.NotFresh(v1alpha1.ReasonSweeping, "a sweep has not ended")
		}
		status.Conditions = append(status.Conditions, fresh, worker.Lagging(0, time.Second), worker.Degraded())
		status.Lag, status.Staleness, status.ObservedAt = age, age, &metav1.Time{Time: now}
		status.Visibility, status.Checkpoint = v1alpha1.VisibilityConfirmed, fmt.Sprint("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-", now.Unix())
		status.Rules = []v1alpha1.RuleStatus{{Name: "product", Staleness: age, Effects: now.Unix(), Deletes: now.Unix(), Found: 1, FoundPercent: new(int32(1))}}
	}
	worker.Stamp(status.Conditions, nil, 1, metav1.Unix(1e9, 0))
	return status
}

// take returns the figures since its last call.
func (w *workers) take() (polls int, longestGap time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	polls, longestGap = w.polls, w.longestGap
	w.polls, w.longestGap = 0, 0
	return polls, longestGap
}

func (w *workers) setStale(policy string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, pod := range w.pods {
		if pod.policy == policy {
			pod.stale = true
		}
	}
}
