package compat

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

var (
	routes = []string{"/status", "/readyz", "/healthz", "/metrics"}
	// Of the libraries' metrics, only those are held that the dashboard shows.
	heldMetric = regexp.MustCompile(`^(unstale_.*|process_cpu_seconds_total|process_resident_memory_bytes)$`)
	label      = regexp.MustCompile(`(\w+)="([^"]*)"`)
	// The values of these labels depend on the policy or on the moment. Those of the others are words that queries name.
	varyingLabels = []string{"rule", "type", "reason", "le"}
)

func TestRoutesAndMetricsAreKept(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		for _, command := range []string{"run", "pods"} {
			t.Run(command, func(t *testing.T) {
				awaitFacts(t, r.facts(t, command+".txt"), exercise(t, r, testbed.Binary(t), command))
			})
		}
	})
}

// awaitFacts waits because some series appear only once their first value is known.
func awaitFacts(t *testing.T, released facts, today func() facts) {
	t.Helper()
	var lost facts
	defer func() { assertNoneLost(t, lost) }()
	testbed.Eventually(t, "all that was released is served", func() bool {
		lost = released.lostIn(today())
		return len(lost) == 0
	})
}

// exercise starts run, or both pods, and gives them cause for every metric. The result describes what they serve.
func exercise(t *testing.T, r release, binary, command string) func() facts {
	s := newSite(t, r, standalone)
	s.takeSource(t, "schema.sql")
	turnAllOn := func(policy object) object {
		spec := policy["spec"].(object)
		spec["strategy"].(object)["type"], spec["audit"] = "Refresh", object{"keysPerSecond": 1}
		return policy
	}
	workers := map[string]*testbed.Unstale{}
	leader := "run"
	if command == "run" {
		workers["run"] = testbed.StartUnstaleBinary(t, binary, s.policyFile(t, encode(t, turnAllOn(decode[object](t, s.recorded(t, "policy.yaml"))))))
	} else {
		dir := s.mount(t)
		require.NoError(t, os.Remove(filepath.Join(dir, "live/_started")))
		path := filepath.Join(dir, "assignment/assignment.json")
		assignment := decode[object](t, testbed.ReadFile(t, path))
		turnAllOn(assignment["policy"].(object))
		write(t, path, encodeJSON(t, assignment))
		leader = "syncer"
		workers["syncer"], workers["retry-worker"] = startPod(t, binary, "syncer", dir), startPod(t, binary, "retry-worker", dir)
	}
	workers[leader].AwaitReady(t)
	s.source.Exec(t, "shop", "INSERT INTO member VALUES ('bob'); UPDATE order_0 SET version = 1")
	workers[leader].AwaitSettled(t, s.source)
	for name, worker := range workers {
		worker.Await(t, name+" has counted its queue", func(status v1alpha1.PolicyStatus) bool { return status.FailedDeletes != nil })
	}
	return func() (found facts) {
		for name, worker := range workers {
			found = append(found, served(t, name, worker.Address)...)
		}
		return found
	}
}

// served describes the routes that answer at an address, and the metrics among them.
func served(t *testing.T, who, address string) (found facts) {
	for _, route := range routes {
		reply, err := http.Get("http://" + address + route)
		if err != nil {
			continue
		}
		var body strings.Builder
		_, err = io.Copy(&body, reply.Body)
		assert.NoError(t, errors.Join(err, reply.Body.Close()))
		if reply.StatusCode != http.StatusOK {
			continue
		}
		kind, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
		found = append(found, fmt.Sprintf("%s: GET %s gives %s", who, route, kind))
		if route == "/metrics" {
			found = append(found, describeMetrics(who, body.String())...)
		}
	}
	return found
}

func describeMetrics(who, exposition string) (found facts) {
	var family string
	for line := range strings.Lines(exposition) {
		words := strings.Fields(line)
		declares := strings.HasPrefix(line, "# TYPE ")
		if declares {
			family = words[2]
		}
		if !heldMetric.MatchString(family) {
			continue
		}
		if declares {
			found = append(found, fmt.Sprintf("%s: %s is a %s", who, family, words[3]))
		} else if !strings.HasPrefix(line, "#") {
			for _, match := range label.FindAllStringSubmatch(line, -1) {
				if slices.Contains(varyingLabels, match[1]) {
					match[0] = match[1]
				}
				found = append(found, fmt.Sprintf("%s: %s has %s", who, family, match[0]))
			}
		}
	}
	return found
}

func TestMetricsAreCompared(t *testing.T) {
	const exposition = `# HELP unstale_deletes_total Deletes.
# TYPE unstale_deletes_total counter
unstale_deletes_total{pass="first",rule="item"} 3
# TYPE unstale_lag_seconds gauge
unstale_lag_seconds 0
`
	testEdits(t, exposition, []edit{
		{"a new metric", "# HELP", "# TYPE unstale_up gauge\nunstale_up 1\n# HELP", ""},
		{"a new label", `rule="item"} 3`, `rule="order",shard="1"} 4`, ""},
		{"a removed metric", "# TYPE unstale_lag_seconds gauge\nunstale_lag_seconds 0\n", "", "unstale_lag_seconds is a gauge"},
		{"another type", "counter", "gauge", "is a counter"},
		{"a removed label", `,rule="item"`, "", "has rule"},
		{"another word in a label", "first", "live", `has pass="first"`},
	}, func(_ *testing.T, before, after string) []string {
		return describeMetrics("run", before).lostIn(describeMetrics("run", after))
	})
}
