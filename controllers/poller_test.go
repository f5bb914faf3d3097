package controllers

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

func TestALineIsKeptAndOneThatWasClosedIsNoFault(t *testing.T) {
	var dials atomic.Int64
	server := httptest.NewUnstartedServer(answering(streaming()))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			dials.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	line := &line{address: server.Listener.Addr().String()}
	defer line.close()
	for range 3 {
		require.NoError(t, ask(t.Context(), line).err)
	}
	require.EqualValues(t, 1, dials.Load())
	server.CloseClientConnections()
	require.NoError(t, ask(t.Context(), line).err)
	server.Close()
	require.ErrorContains(t, ask(t.Context(), line).err, "connection refused")
}

func TestOnlyNoiseLetsAPolicyRest(t *testing.T) {
	roundOf := func(change func(*v1alpha1.PolicyStatus)) *round {
		status := withStaleness(0, worker.Fresh(5*time.Second))
		change(&status)
		report, err := new(reports).parse(toJSON(status))
		require.NoError(t, err)
		return &round{answers: answers{"pod": {report: report}}}
	}
	idle := roundOf(func(*v1alpha1.PolicyStatus) {})
	require.True(t, idle.isLike(roundOf(func(s *v1alpha1.PolicyStatus) {
		s.Lag.Duration, s.Staleness.Duration, s.Checkpoint, s.Rules[0].Effects = time.Millisecond, time.Second, "later", 7
	})))
	require.False(t, idle.isLike(&round{answers: answers{"pod": {err: errNotAStatus}}}))
	for news, change := range map[string]func(*v1alpha1.PolicyStatus){
		"not fresh":          func(s *v1alpha1.PolicyStatus) { s.Conditions[3] = worker.NotFresh(v1alpha1.ReasonSweeping, "") },
		"lag":                func(s *v1alpha1.PolicyStatus) { s.Lag.Duration = 2 * time.Second },
		"a refused key":      func(s *v1alpha1.PolicyStatus) { s.FailedDeletes.Retrying++ },
		"a request":          func(s *v1alpha1.PolicyStatus) { s.HandledRequests = map[string]string{v1alpha1.AnnotationWait: "1"} },
		"a first checkpoint": func(s *v1alpha1.PolicyStatus) { s.Checkpoint = "" },
	} {
		assert.False(t, idle.isLike(roundOf(change)), news)
	}
}

func TestRestEndsWhenAWriteIsDue(t *testing.T) {
	now, stored := time.Now(), streaming()
	stored.ObservedAt = &metav1.Time{Time: now.Add(-5 * time.Second)}
	leader := workerPod{answer: answer{report: &stored}, Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{labelComponent: string(syncer)}}}}
	seen := observation{polledPods: polledPods{workers: []workerPod{leader}}, now: now}

	next := streaming()
	next.ObservedAt = &metav1.Time{Time: restUntil(stored, next, seen)}
	require.Equal(t, now.Add(56*time.Second), next.ObservedAt.Time)
	require.True(t, worthWriting(stored, next))

	require.Zero(t, restUntil(stored, next, observation{now: now}), "Ready without a leader runs out")
	next.FailedDeletes.Retrying++
	require.Zero(t, restUntil(stored, next, seen), "a figure waits for its write")
}
