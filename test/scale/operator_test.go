// Package scale measures the operator's binary on a real API server, with stand-in workers. Run it with make bench-operator.
package scale

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

const (
	policiesPerNamespace = 10
	clients              = 8
	newcomers            = 9
	// restPeriod spans the interval of an idle policy's writes.
	restPeriod = 65 * time.Second
)

var sizes = flag.String("policies", "100", "how many policies, as a list with commas")

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	testbed.Main(m)
}

func BenchmarkOperator(b *testing.B) {
	for size := range strings.SplitSeq(*sizes, ",") {
		count, err := strconv.Atoi(size)
		require.NoError(b, err)
		b.Run(size, func(b *testing.B) { measure(b, count) })
	}
}

func measure(b *testing.B, count int) {
	c := &cluster{B: b, APIServer: kubebed.Start(b)}
	sample, err := os.Open(kubebed.Path("config/samples/shop.yaml"))
	require.NoError(b, err)
	defer sample.Close()
	c.sample = kubebed.Objects(b, sample)[0]
	c.startOperator()
	c.each((count+policiesPerNamespace-1)/policiesPerNamespace, func(ctx context.Context, i int) error {
		return c.Admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("tenant-", i)}})
	})

	began := time.Now()
	c.each(count, func(ctx context.Context, i int) error {
		return c.createPolicy(ctx, i/policiesPerNamespace, fmt.Sprint("shop-", i))
	})
	c.await(func() bool { return c.countDeployments() == 2*count })
	b.ReportMetric(time.Since(began).Seconds(), "s-to-all-deployments")

	c.runWorkers()
	c.await(func() bool { return c.countReady() == count })
	for last := -1.0; last < 0 || c.writes()-last > float64(count)/10; { // what follows Ready: markers and refreshed mounts
		last = c.writes()
		time.Sleep(3 * time.Second)
	}
	writes, cpu := c.writes(), c.metric(`process_cpu_seconds_total`)
	time.Sleep(restPeriod)
	b.ReportMetric((c.writes()-writes)/restPeriod.Seconds(), "writes/s-at-rest")
	b.ReportMetric((c.metric(`process_cpu_seconds_total`)-cpu)/restPeriod.Seconds(), "cores-at-rest")
	require.Equal(b, count, c.countReady())

	var waits []time.Duration
	for i := range newcomers {
		name, began := fmt.Sprint("newcomer-", i), time.Now()
		require.NoError(b, c.createPolicy(b.Context(), 0, name))
		testbed.Eventually(b, "its second Deployment", func() bool {
			return c.Admin.Get(b.Context(), client.ObjectKey{Namespace: "tenant-0", Name: name + "-retry-worker"}, &appsv1.Deployment{}) == nil
		})
		waits = append(waits, time.Since(began))
	}
	slices.Sort(waits)
	b.ReportMetric(waits[newcomers/2].Seconds(), "s-new-policy-median")
	b.ReportMetric(waits[newcomers-1].Seconds(), "s-new-policy-slowest")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.operator.Pid))
	require.NoError(b, err)
	b.ReportMetric(c.sum(string(status), `VmHWM:`)/1024, "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

type cluster struct {
	*testing.B
	*kubebed.APIServer
	sample     *unstructured.Unstructured
	operator   *os.Process
	metricsURL string
}

func (c *cluster) startOperator() {
	kubeconfig, err := c.Operator.KubeConfig()
	require.NoError(c, err)
	path, address := filepath.Join(c.TempDir(), "kubeconfig"), testbed.FreeAddress(c)
	require.NoError(c, os.WriteFile(path, kubeconfig, 0o600))
	command := exec.CommandContext(c.Context(), testbed.Binary(c), "operator",
		"--worker-settings=image: localhost/unstale", "--metrics-listen="+address, "--health-listen=0")
	command.Env = append(os.Environ(), "KUBECONFIG="+path)
	require.NoError(c, command.Start())
	c.Cleanup(func() { _ = command.Wait() })
	c.operator, c.metricsURL = command.Process, "http://"+address+"/metrics"
}

func (c *cluster) createPolicy(ctx context.Context, tenant int, name string) error {
	policy := c.sample.DeepCopy()
	policy.SetNamespace(fmt.Sprint("tenant-", tenant))
	policy.SetName(name)
	return c.Admin.Create(ctx, policy)
}

// runWorkers gives every Deployment a pod. One server answers for them all, as an idle leader would.
func (c *cluster) runWorkers() {
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(response).Encode(v1alpha1.PolicyStatus{
			Conditions: []metav1.Condition{
				{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonStreaming},
				{Type: v1alpha1.ConditionLagging, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected},
				{Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected},
			},
			Lag:           &metav1.Duration{Duration: time.Duration(time.Now().Nanosecond() / 10)},
			Checkpoint:    fmt.Sprint("binlog.000001:", time.Now().Unix()),
			FailedDeletes: &v1alpha1.FailedDeletes{},
		})
	}))
	c.Cleanup(server.Close)
	var deployments appsv1.DeploymentList
	require.NoError(c, c.Admin.List(c.Context(), &deployments))
	c.each(len(deployments.Items), func(ctx context.Context, i int) error {
		_, err := c.RunPod(ctx, &deployments.Items[i], server.Listener.Addr().(*net.TCPAddr))
		return err
	})
}

func (c *cluster) each(count int, do func(context.Context, int) error) {
	group, ctx := errgroup.WithContext(c.Context())
	group.SetLimit(clients)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	require.NoError(c, group.Wait())
}

// await asks seldom, since its lists compete with what is measured.
func (c *cluster) await(done func() bool) {
	for deadline := time.Now().Add(15 * time.Minute); !done(); time.Sleep(time.Second) {
		require.True(c, time.Now().Before(deadline), "the operator did not get there")
	}
}

func (c *cluster) countDeployments() int {
	var page appsv1.DeploymentList
	require.NoError(c, c.Admin.List(c.Context(), &page, client.Limit(1)))
	if page.RemainingItemCount == nil {
		return len(page.Items)
	}
	return len(page.Items) + int(*page.RemainingItemCount)
}

func (c *cluster) countReady() (ready int) {
	var policies v1alpha1.CacheConsistencyPolicyList
	require.NoError(c, c.Admin.List(c.Context(), &policies))
	for _, policy := range policies.Items {
		if meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionReady) {
			ready++
		}
	}
	return ready
}

func (c *cluster) writes() float64 {
	return c.metric(`rest_client_requests_total\{.*method="(?:POST|PUT|PATCH|DELETE)".*\}`)
}

func (c *cluster) metric(series string) float64 {
	response, err := http.Get(c.metricsURL)
	require.NoError(c, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	return c.sum(string(text), series)
}

// sum adds up the numbers that follow a pattern at the start of a line.
func (c *cluster) sum(text, pattern string) (total float64) {
	matches := regexp.MustCompile(`(?m)^`+pattern+`\s+(\S+)`).FindAllStringSubmatch(text, -1)
	require.NotEmpty(c, matches, pattern)
	for _, match := range matches {
		value, err := strconv.ParseFloat(match[1], 64)
		require.NoError(c, err)
		total += value
	}
	return total
}
