package commands

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/retry/redisqueue"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/worker"
	"github.com/unstale/unstale/internal/worker/commandport"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/testpolicy"
)

// The steps share one cluster, and each goes on from the last.
func TestCommandsReachTheWorkerThroughTheAPIServer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.fill("product:%d", 1, 3)
	s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "brand", Query: "SELECT name FROM brand WHERE id = #{id}", Keys: []string{"brand:#{id}"}})
	s.spec.StateID, s.spec.Strategy.MaxDeletesPerSecond = "shop", 50 // so that a wait which came early would find keys
	c := newCluster(s)
	syncer, removeSyncer := c.startSyncer()
	syncer.AwaitReady(t)
	readPolicies := may("unstale.dev", "cacheconsistencypolicies", "get")
	script := c.user("script", readPolicies, may("", "secrets", "get"))

	t.Log("a refusal names the rules, and those are enough")
	viewer := c.user("viewer", readPolicies)
	rules := rulesIn(t, viewer.run(badNews, "check", "shop"))
	lister := c.user("lister", readPolicies, may("", "pods", "list"))
	require.Equal(t, rules, rulesIn(t, lister.run(failed, "explain", "shop", "product", "1")))
	require.Equal(t, rules, rulesIn(t, lister.run(failed, "wait", "shop")))
	require.Equal(t, rules, rulesIn(t, script.run(failed, "dead-letters", "list", "shop", "--via", "worker")))
	ann := c.user("ann", append(rules, readPolicies)...)
	require.Contains(t, ann.run(failed, "explain", "shop", "product", "1", "--via", "direct"), `cannot read Secret "mysql"`)

	t.Log("both ways give the same")
	// A rule's freshness moves on between the two commands.
	timeless := func(output string) string {
		return regexp.MustCompile(`(rule fresh) .*`).ReplaceAllString(output, "$1")
	}
	same := func(code int, args ...string) string {
		t.Helper()
		byWorker := ann.run(code, args...)
		require.Equal(t, timeless(script.run(code, args...)), timeless(byWorker))
		return squeezed(byWorker)
	}
	bury(s, "product:\x1b\xff", "product:7")
	require.Contains(t, same(badNews, "check", "shop", "--strict"), "KeyNotCached")
	require.Contains(t, same(fine, "explain", "shop", "product", "2"), "product:2 cached")
	require.Contains(t, same(badNews, "explain", "shop", "product", "404", "-o", "json"), `"cached": false`)
	require.Contains(t, same(fine, "explain", "shop"), "rule brand")
	require.Contains(t, same(failed, "explain", "shop", "product", "\xff"), `cannot hold "\xff"`)
	require.Contains(t, same(fine, "dead-letters", "list", "shop"), `"product:\x1b\xff"`)
	require.Contains(t, same(badNews, "explain", "shop", "--key", "product:7"), "dead letter")
	s.redis.Do(t, "SET", "product:404", "of a row that is gone")
	require.Contains(t, same(badNews, "audit", "shop", "--settle", "0s", "-o", "json"), `"stale": 1`)
	require.Contains(t, ann.run(badNews, "audit", "shop", "--settle", "0s", "--delete"), "Deleted 1 stale key")
	letters := runJSON[[]struct{ ID string }](ann, fine, "dead-letters", "list", "shop")
	require.Contains(t, ann.run(failed, "dead-letters", "drop", "shop", letters[0].ID, "unknown"), "dropped: 1")
	waitNames := func(cause string) {
		testbed.Eventually(t, "wait names "+cause, func() bool { return strings.Contains(ann.try("wait", "shop", "--timeout", "300ms"), cause) })
	}
	waitNames(`rule "product": keys are dead letters`)
	require.Contains(t, ann.run(fine, "dead-letters", "drop", "shop", "--rule", "product"), "dropped: 1")

	t.Log("follow and wait see changes")
	follow := ann.start("explain", "shop", "--follow", "-o", "json")
	follow("Following")
	s.fill("product:%d", 1, 50)
	s.sql("UPDATE product SET price = 1")
	ann.run(fine, "wait", "shop")
	require.Empty(t, s.redis.Client.Keys(t.Context(), "product:*").Val())
	require.Contains(t, follow(`"product:50"`), `+05:30","kind":"update"`, "times are in the caller's zone")

	t.Log("the open port takes no command, and the other no field that it does not know")
	for _, route := range []string{"/brief", "/lasting"} {
		answer, err := http.Post("http://"+syncer.Address+route, "", strings.NewReader(`{"check": {}}`))
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		require.Equal(t, http.StatusNotFound, answer.StatusCode)
	}
	port, err := commandport.Find(t.Context(), worker.At(syncer.Address))
	require.NoError(t, err)
	later := map[string]any{"deadLetters": map[string]any{"decision": "remove", "olderThan": "1h"}}
	require.ErrorContains(t, commandport.Run(t.Context(), port, commandport.Brief, later, func(r struct{ Error string }) error {
		return errors.New(r.Error)
	}), "does not know this command")
	require.NotContains(t, syncer.Logs(), "product:")

	t.Log("check waits for the pod of a bad edit, which is never ready, and wait asks the pod that leads")
	c.edit(func(spec *v1alpha1.PolicySpec) {
		spec.Rules = []v1alpha1.Rule{{Name: "product", Table: "prodcut", Keys: []string{"product:#{id}"}}}
	})
	var found strings.Builder
	checking := ann.command("check", "shop")
	checking.Stdout, checking.Stderr = &found, &found
	require.NoError(t, checking.Start())
	stuck, removeStuck := c.startSyncer()
	require.Error(t, checking.Wait())
	require.Contains(t, found.String(), "TableMissing")
	require.Equal(t, script.run(badNews, "check", "shop"), found.String())
	ann.run(fine, "wait", "shop")

	t.Log("with a worker of an older release, or with none, the direct way is taken")
	stuck.Kill(t)
	removeStuck()
	older := httptest.NewServer(http.NotFoundHandler())
	defer older.Close()
	removeOlder := c.addPod(older.Listener.Addr().String())
	admin := c.user("admin", may("*", "*", "*"))
	require.Contains(t, admin.run(badNews, "check", "shop"), "TableMissing")
	require.Contains(t, ann.run(badNews, "check", "shop"), "takes no commands")
	removeOlder()

	t.Log("so it is when a worker breaks off, unless the command may have changed something")
	failing := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.URL.Path != commandport.Route {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprintf(reply, `{"port": %s}`, testbed.Port(request.Host))
	}))
	defer failing.Close()
	removeFailing := c.addPod(failing.Listener.Addr().String())
	require.Contains(t, admin.run(badNews, "check", "shop"), "TableMissing")
	require.Contains(t, admin.run(failed, "dead-letters", "drop", "shop", "--rule", "product"), "did not finish the command")
	c.edit(func(spec *v1alpha1.PolicySpec) {
		spec.Suspend, spec.Source.Shared = true, &v1alpha1.Shared{Name: "main"}
	})
	removeFailing()
	removeSyncer()
	require.Equal(t, "No dead letters.\n", admin.run(fine, "dead-letters", "list", "shop"))
	require.Regexp(t, "only the policy's pod has the token.*suspended", admin.run(failed, "check", "shop"))
	waitNames(v1alpha1.MessageSuspended)
}

// bury makes dead letters of the rule product.
func bury(s *shop, keys ...string) {
	p := testpolicy.Load(s.T, s.spec, s.secrets)
	connector, err := redisclient.NewConnector(p.Spec.Target.Redis.Redis, p)
	require.NoError(s, err)
	queue, err := redisqueue.Open(p, connector)
	require.NoError(s, err)
	defer queue.Close()
	var entries []retry.Entry
	for _, key := range keys {
		entries = append(entries, retry.EntryFor("product", effect.Refusal{Effect: effect.Effect{Key: key}, Err: errors.New("NOPERM")}))
	}
	require.NoError(s, queue.Push(s.Context(), entries))
	ctx, cancel := context.WithCancel(s.Context())
	err = queue.Consume(ctx, func(entries []retry.Entry) (verdicts []retry.Verdict) {
		cancel()
		for _, e := range entries {
			verdicts = append(verdicts, retry.Verdict{Fate: retry.Bury, Entry: e})
		}
		return verdicts
	})
	require.ErrorIs(s, err, context.Canceled)
}
