package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
)

// Binary returns the path of the unstale program: the one in UNSTALE_TEST_BINARY, or else one built for this test binary.
func Binary(t T) string {
	t.Helper()
	if path := os.Getenv("UNSTALE_TEST_BINARY"); path != "" {
		return path
	}
	return share(t, "unstale", func(t T) string { return Build(t) })
}

// Build builds the program with the flags, and returns its path.
func Build(t T, flags ...string) string {
	t.Helper()
	path := filepath.Join(TempDir(t), "unstale")
	arguments := slices.Concat([]string{"build", "-ldflags=-s", "-o", path}, flags, []string{"github.com/unstale/unstale/cmd/unstale"})
	output, err := exec.Command("go", arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

// Unstale is the real program under "unstale run".
type Unstale struct {
	*Process
	// Address serves /status, /readyz, /healthz and /metrics.
	Address string
	// File is the policy file.
	File string
}

// StartUnstale runs a policy file's text, and returns once /status answers, ready or not.
func StartUnstale(t T, policyYAML string, flags ...string) *Unstale {
	t.Helper()
	return StartUnstaleBinary(t, Binary(t), policyYAML, flags...)
}

// StartUnstaleBinary is StartUnstale for another build, such as one with a fault put in.
func StartUnstaleBinary(t T, binary, policyYAML string, flags ...string) *Unstale {
	t.Helper()
	u := &Unstale{Address: FreeAddress(t)}
	u.Process = newProcess(t, binary, func(context.Context) error {
		_, err := u.TryStatus()
		return err
	})
	failOnDataRace(t, u.Process)
	u.Rewrite(t, policyYAML)
	u.Args = slices.Concat([]string{"run", "-f", u.File, "--listen", u.Address}, flags)
	// A zone with an offset and summer time shows up any code that spells a time in the process's own.
	u.Env = []string{"TZ=America/Denver"}
	u.Start(t)
	return u
}

// failOnDataRace reads the log of a build with -race, whose exit status is lost when a test kills it.
func failOnDataRace(t T, p *Process) {
	t.Cleanup(func() {
		if _, report, raced := strings.Cut(p.Logs(), "WARNING: DATA RACE"); raced {
			t.Errorf("unstale has a data race:%s", report)
		}
	})
}

// Rewrite replaces the policy file.
func (u *Unstale) Rewrite(t T, policyYAML string) {
	t.Helper()
	u.File = u.Write(t, "policy.yaml", policyYAML)
}

// Status returns what /status says.
func (u *Unstale) Status(t T) v1alpha1.PolicyStatus {
	t.Helper()
	status, err := u.TryStatus()
	require.NoError(t, err)
	return status
}

// TryStatus is Status for a process that may be down.
func (u *Unstale) TryStatus() (v1alpha1.PolicyStatus, error) {
	var status v1alpha1.PolicyStatus
	_, body, err := u.get("/status")
	if err != nil {
		return status, err
	}
	err = json.Unmarshal(body, &status)
	return status, err
}

// Get returns the status code and the body of a path, such as /readyz or /metrics.
func (u *Unstale) Get(t T, path string) (code int, body string) {
	t.Helper()
	code, bytes, err := u.get(path)
	require.NoError(t, err)
	return code, string(bytes)
}

func (u *Unstale) get(path string) (code int, body []byte, err error) {
	client := http.Client{Timeout: 10 * time.Second}
	response, err := client.Get("http://" + u.Address + path)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

// Await waits for a status of which done is true, and returns it. A failure shows the last status.
func (u *Unstale) Await(t T, what string, done func(v1alpha1.PolicyStatus) bool) v1alpha1.PolicyStatus {
	t.Helper()
	var status v1alpha1.PolicyStatus
	if !poll(Patience, func() bool { status = u.Status(t); return done(status) }) {
		last, _ := json.Marshal(status)
		t.Fatalf("gave up after %s waiting for: %s\nthe last status: %s", Patience, what, last)
	}
	return status
}

// AwaitReady waits until the process leads and streams.
func (u *Unstale) AwaitReady(t T) v1alpha1.PolicyStatus {
	t.Helper()
	return u.Await(t, "unstale is ready", isReady)
}

// AwaitCondition waits until a condition has the reason, and returns the condition.
func (u *Unstale) AwaitCondition(t T, conditionType, reason string) metav1.Condition {
	t.Helper()
	var condition *metav1.Condition
	u.Await(t, fmt.Sprintf("%s has the reason %s", conditionType, reason), func(status v1alpha1.PolicyStatus) bool {
		condition = meta.FindStatusCondition(status.Conditions, conditionType)
		return condition != nil && condition.Reason == reason
	})
	return *condition
}

// AwaitSettled waits until all that the source has committed so far has had its last effect: the checkpoint has passed
// it, and no sweep is running. Keys may still wait in the retry queue.
func (u *Unstale) AwaitSettled(t T, source *MySQL) v1alpha1.PolicyStatus {
	t.Helper()
	head := source.mark(t)
	return u.Await(t, fmt.Sprintf("the checkpoint passes %s and sweeps end", head), func(status v1alpha1.PolicyStatus) bool {
		sweeping := slices.ContainsFunc(status.Sweeps, func(s v1alpha1.SweepStatus) bool { return s.State == v1alpha1.SweepRunning })
		return isReady(status) && !sweeping && head.passedBy(t, status.Checkpoint)
	})
}

func isReady(status v1alpha1.PolicyStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}
