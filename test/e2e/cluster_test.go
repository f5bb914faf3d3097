//go:build e2e

// Package e2e tests the image on a cluster with real pods. Run it with make e2e.
package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

const (
	// patience is long, since a rollout on a loaded machine is slow.
	patience     = 4 * time.Minute
	operatorHome = "unstale-system"
	syncers      = "app.kubernetes.io/component=syncer"
	retryWorkers = "app.kubernetes.io/component=retry-worker"
	ours         = "app.kubernetes.io/name=unstale"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func setting(t *testing.T, name string) string {
	value := os.Getenv(name)
	require.NotEmpty(t, value, "%s is not set; run make e2e", name)
	return value
}

// namespace is one that enforces the restricted level, as a person with kubectl sees it.
type namespace struct {
	*testing.T
	name string
	// as is the user to act as, if not the admin.
	as string
}

func newNamespace(t *testing.T, name string) namespace {
	setting(t, "NODE_IP") // before anything is done to a cluster that was not meant
	n := namespace{T: t, name: name}
	n.kubectl("create", "namespace", name)
	n.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
	t.Cleanup(func() {
		if t.Failed() {
			n.describe()
		}
		n.kubectl("delete", "namespace", name, "--ignore-not-found")
	})
	return n
}

// installFromKustomize installs config/default for the length of the test.
func installFromKustomize(t *testing.T) {
	system := namespace{T: t, name: operatorHome}
	manifest := regexp.MustCompile(`localhost/unstale:.*`).ReplaceAllLiteralString(system.kubectl("kustomize", "config/default"), setting(t, "E2E_IMAGE"))
	system.feed(manifest, "apply", "-f", "-")
	t.Cleanup(func() {
		if !t.Failed() { // or there would be nothing left to describe
			system.feed(manifest, "delete", "-f", "-")
		}
	})
	system.kubectl("wait", "--for=condition=Established", "crd/cacheconsistencypolicies.unstale.dev", "crd/sharedsources.unstale.dev")
}

func read(t *testing.T, file string) string {
	text, err := os.ReadFile(kubebed.Path(file))
	require.NoError(t, err)
	return string(text)
}

func (n namespace) describe() {
	for _, args := range [][]string{
		{"get", "ccp,sharedsources", "-o", "yaml"}, {"get", "pods", "-A"}, {"events"},
		{"logs", "-l", ours, "--prefix", "--tail=30"}, {"logs", "-l", ours, "-n", operatorHome, "--tail=30"},
	} {
		output, err := n.try("", args...)
		n.Logf("kubectl %s (error: %v)\n%s", args, err, output)
	}
}

func run(input, program string, args ...string) (string, error) {
	var complaints bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stdin, command.Stderr = kubebed.Path("."), strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, args, err, &complaints)
	}
	return strings.TrimSpace(string(output)), err
}

func (n namespace) try(input string, args ...string) (string, error) {
	return run(input, testbed.Tool(n, "kubernetes", "kubectl"), append([]string{"-n", n.name, "--as=" + n.as}, args...)...)
}

func (n namespace) feed(input string, args ...string) string {
	n.Helper()
	output, err := n.try(input, args...)
	require.NoError(n, err)
	return output
}

func (n namespace) kubectl(args ...string) string {
	n.Helper()
	return n.feed("", args...)
}

func (n namespace) edit(spec string) {
	n.Helper()
	n.kubectl("patch", "ccp/shop", "--type=merge", "--patch", "spec: "+spec)
}

// step logs its time, so that a slow run shows where.
func (n namespace) step(name string) {
	n.Helper()
	n.Logf("%s %s", time.Now().Format(time.TimeOnly), name)
}

func (n namespace) await(what string, done func() bool) {
	n.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(500 * time.Millisecond) {
		require.True(n, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func (n namespace) awaitStatus(what string, test func(v1alpha1.PolicyStatus) bool) v1alpha1.PolicyStatus {
	n.Helper()
	var policy v1alpha1.CacheConsistencyPolicy
	n.await(what, func() bool {
		policy = v1alpha1.CacheConsistencyPolicy{}
		require.NoError(n, json.Unmarshal([]byte(n.kubectl("get", "ccp/shop", "-o", "json")), &policy))
		return policy.Status.ObservedGeneration == policy.Generation && test(policy.Status)
	})
	return policy.Status
}

func (n namespace) awaitCondition(kind, reason string) v1alpha1.PolicyStatus {
	n.Helper()
	return n.awaitStatus(kind+" has the reason "+reason, func(status v1alpha1.PolicyStatus) bool {
		condition := meta.FindStatusCondition(status.Conditions, kind)
		return condition != nil && condition.Reason == reason
	})
}

func (n namespace) waitForReady() {
	n.Helper()
	n.kubectl("wait", "--for=condition=Ready", "ccp/shop", "--timeout="+patience.String())
}

func (n namespace) awaitNone(args ...string) {
	n.Helper()
	n.await(fmt.Sprint("there is none of ", args), func() bool { return n.kubectl(append([]string{"get", "-o", "name"}, args...)...) == "" })
}
