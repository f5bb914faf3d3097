// Package scale measures the operator's binary on a real API server, with stand-in workers. Run it with make bench-operator.
package scale

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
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
	// restPeriod spans two of an idle policy's writes.
	restPeriod      = 2 * time.Minute
	scrapeInterval  = 30 * time.Second
	stalenessMetric = "unstale_operator_policy_staleness_seconds"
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

	workers := c.runWorkers()
	c.await(func() bool { return c.countExported() == count && c.countFreshSince(time.Now()) == count })
	for last := -1.0; last < 0 || c.writes()-last > float64(count)/10; { // what follows Ready: markers and refreshed mounts
		last = c.writes()
		time.Sleep(3 * time.Second)
	}
	c.measureRest(workers, count)
	c.measureNews(workers, count)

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

	b.ReportMetric(c.peakMiB(), "peak-MiB")
	c.stopOperator()
	began = time.Now()
	c.startOperator()
	testbed.Eventually(b, "the operator listens", func() bool {
		conn, err := net.Dial("tcp", c.metricsAddress)
		return err == nil && conn.Close() == nil
	})
	c.await(func() bool { return c.countExported() == count })
	b.ReportMetric(time.Since(began).Seconds(), "s-restart")
	b.ReportMetric(c.peakMiB(), "restart-peak-MiB")
	b.ReportMetric(0, "ns/op")
}

func (c *cluster) measureRest(workers *workers, count int) {
	workers.take()
	began, writes, cpu := time.Now(), c.writes(), c.metric(`process_cpu_seconds_total`)
	for range restPeriod / scrapeInterval {
		time.Sleep(scrapeInterval)
		c.scrape()
	}
	cpu, writes = c.metric(`process_cpu_seconds_total`)-cpu, c.writes()-writes
	span := time.Since(began).Seconds()
	polls, longestGap := workers.take()
	c.ReportMetric(cpu/span, "cores-at-rest")
	c.ReportMetric(writes/span, "writes/s-at-rest")
	c.ReportMetric(float64(polls)/span, "polls/s-at-rest")
	c.ReportMetric(longestGap.Seconds(), "s-longest-between-polls")
	c.ReportMetric(float64(count-c.countFreshSince(began)), "not-fresh-throughout")
}

// measureNews shows that rest is not bought with a status that is late.
func (c *cluster) measureNews(workers *workers, count int) {
	var slowest time.Duration
	for i := 0; i < count; i += max(count/newcomers, 1) + 1 {
		key := client.ObjectKey{Namespace: fmt.Sprint("tenant-", i/policiesPerNamespace), Name: fmt.Sprint("shop-", i)}
		began := time.Now()
		workers.setStale(key.Name)
		testbed.Eventually(c, "status says that it is not Fresh", func() bool {
			var policy v1alpha1.CacheConsistencyPolicy
			require.NoError(c, c.Admin.Get(c.Context(), key, &policy))
			return meta.IsStatusConditionFalse(policy.Status.Conditions, v1alpha1.ConditionFresh)
		})
		slowest = max(slowest, time.Since(began))
		require.Contains(c, c.scrape(), fmt.Sprintf("%s{namespace=%q,policy=%q} 60\n", stalenessMetric, key.Namespace, key.Name))
	}
	c.ReportMetric(slowest.Seconds(), "s-to-not-fresh-slowest")
}

func (c *cluster) peakMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.operator.Process.Pid))
	require.NoError(c, err)
	return c.sum(string(status), `VmHWM:`) / 1024
}

type cluster struct {
	*testing.B
	*kubebed.APIServer
	sample         *unstructured.Unstructured
	operator       *exec.Cmd
	metricsAddress string
}

func (c *cluster) startOperator() {
	kubeconfig, err := c.Operator.KubeConfig()
	require.NoError(c, err)
	path, address := filepath.Join(c.TempDir(), "kubeconfig"), testbed.FreeAddress(c)
	require.NoError(c, os.WriteFile(path, kubeconfig, 0o600))
	command := exec.CommandContext(c.Context(), testbed.Binary(c), "operator",
		"--worker-settings=image: localhost/unstale", "--metrics-listen="+address, "--health-listen=0")
	command.Env = append(os.Environ(), "KUBECONFIG="+path, fmt.Sprint("POD_MEMORY_LIMIT=", 512<<20)) // as the chart has it
	require.NoError(c, command.Start())
	c.Cleanup(func() { _ = command.Wait() })
	c.operator, c.metricsAddress = command, address
}

func (c *cluster) stopOperator() {
	require.NoError(c, c.operator.Process.Signal(os.Interrupt))
	require.NoError(c, c.operator.Wait())
}

func (c *cluster) createPolicy(ctx context.Context, tenant int, name string) error {
	policy := c.sample.DeepCopy()
	policy.SetNamespace(fmt.Sprint("tenant-", tenant))
	policy.SetName(name)
	return c.Admin.Create(ctx, policy)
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

func (c *cluster) countFreshSince(since time.Time) (count int) {
	var policies v1alpha1.CacheConsistencyPolicyList
	require.NoError(c, c.Admin.List(c.Context(), &policies))
	for _, policy := range policies.Items {
		fresh := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionFresh)
		if fresh != nil && fresh.Status == metav1.ConditionTrue && !fresh.LastTransitionTime.After(since) {
			count++
		}
	}
	return count
}

func (c *cluster) countExported() int { return strings.Count(c.scrape(), "\n"+stalenessMetric+"{") }

func (c *cluster) writes() float64 {
	return c.metric(`rest_client_requests_total\{.*method="(?:POST|PUT|PATCH|DELETE)".*\}`)
}

func (c *cluster) metric(series string) float64 { return c.sum(c.scrape(), series) }

func (c *cluster) scrape() string {
	response, err := http.Get("http://" + c.metricsAddress + "/metrics")
	require.NoError(c, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	return string(text)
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
