//go:build record

package compat

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

// recording drives a release into a state that uses all of what it stores.
type recording struct {
	*site
	binary     string
	kubernetes *kubebed.APIServer
	policy     *unstructured.Unstructured
	// dir is the pods' folder.
	dir    string
	syncer *testbed.Unstale
}

func recordStored(t *testing.T, s *site, binary, clientProgram string) {
	r := &recording{site: s, binary: binary}
	policy := testbed.ReadFile(t, "scenario/policy.yaml")
	mode := "Standalone"
	switch s.layout {
	case cluster:
		mode = "Cluster"
		policy = strings.Replace(policy, "mode: Standalone", "mode: Cluster", 1)
	case rabbitMQ:
		policy = strings.Replace(policy, "queue: {}", "queue: {rabbitMQ: {secretRef: {name: rabbitmq}}}", 1)
	}
	s.takeSource(t, "schema.sql")
	s.source.Exec(t, "", "RESET BINARY LOGS AND GTIDS; CREATE TABLE shop.first (id INT); DROP TABLE shop.first") // so that there is a GTID
	r.prepareCache(t)
	r.runFirst(t, policy)
	r.deploy(t, policy)
	r.leaveSweeps(t)
	r.leaveEntries(t)
	output(t, clientProgram, mode, s.masters[0].Address)
	if s.layout == rabbitMQ {
		r.publishFailedDelete(t, "1", "order:4") // with a broker, the client leaves this to the application
		r.publishFailedDelete(t, "1", "order:abc")
	}

	r.save(t, "status.json", lasting(t, r.syncer.AwaitSettled(t, s.source)))
	r.syncer.Stop(t)
	r.save(t, "dead-letters.json", output(t, binary, "dead-letters", "list", "--config", r.dir, "-o", "json"))
	annotated := "name: shop, annotations: " + strings.Join(strings.Fields(encodeJSON(t, r.policy.GetAnnotations())), " ") + "}"
	r.save(t, "policy.yaml", strings.Replace(policy, "name: shop}", annotated, 1))
	var keys strings.Builder
	encoder := yaml.NewEncoder(&keys)
	encoder.SetIndent(2)
	require.NoError(t, encoder.Encode(dumpKeys(t, s.masters)))
	r.save(t, "redis.yaml", keys.String())
	for _, field := range []string{"anchor", "foreignKeys", "relays", "cursors", "next", "former", "prefixes", "misses", "place", "requests", "most", "queueMark"} {
		require.Contains(t, keys.String(), `"`+field+`":`, "the scenario no longer reaches this part of the checkpoint")
	}
	switch s.layout {
	case standalone:
		r.saveObjects(t)
	case rabbitMQ:
		r.saveQueues(t)
	}
}

func (r *recording) save(t *testing.T, name, text string) {
	write(t, r.release.path(r.layout, name), text)
}

func (r *recording) prepareCache(t *testing.T) {
	// Keys that may be somebody else's: one for a sweep to report, and enough to keep another busy until it is paused.
	fill(t, r.cache, "member:not:ours")
	_, err := r.cache.Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
		for i := range 20_000 {
			pipe.Set(t.Context(), fmt.Sprint("stock:not:ours:", i), "cached", 0)
		}
		return nil
	})
	require.NoError(t, err)
	// What Redis refuses goes to the retry queue, and holds the warm-up of stock after its first row.
	for _, master := range r.masters {
		master.Do(t, "ACL", "SETUSER", "default", "resetkeys", "resetchannels", "~unstale:*", "~member:*", "~stock:a", "~cart:*")
	}
}

// runFirst leaves the state file, the warm-ups, and the memory of more copies than the policy now has.
func (r *recording) runFirst(t *testing.T, policy string) {
	u := testbed.StartUnstaleBinary(t, r.binary, r.policyFile(t, strings.Replace(policy, "copies: 2", "copies: 3", 1)))
	u.Await(t, "one warm-up is done and the other held", func(status v1alpha1.PolicyStatus) bool {
		return len(status.WarmUps) == 2 && status.WarmUps[0].State == v1alpha1.WarmUpFinished && status.WarmUps[1].Rows == 1
	})
	u.Stop(t)
	r.save(t, "state.json", testbed.ReadFile(t, u.File+".state"))
}

// deploy has the release's operator make the pods' folder, and runs the syncer on it until the operator has marked the start.
func (r *recording) deploy(t *testing.T, policy string) {
	r.kubernetes = startKubernetes(t)
	serves := startOperator(t, r.kubernetes, r.binary, "unstale:"+string(r.release))
	r.policy = kubebed.Objects(t, strings.NewReader(policy))[0]
	require.NoError(t, r.kubernetes.Admin.Create(t.Context(), r.policy))
	var deployment appsv1.Deployment
	testbed.Eventually(t, "the syncer's Deployment exists", func() bool {
		return r.kubernetes.Admin.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "shop-syncer"}, &deployment) == nil
	})
	r.save(t, "mounted/assignment/assignment.json", deployment.Spec.Template.Annotations["unstale.dev/assignment"])
	r.dir = r.mount(t)
	r.syncer = startPod(t, r.binary, "syncer", r.dir)
	r.syncer.AwaitReady(t)
	address, err := net.ResolveTCPAddr("tcp", r.syncer.Address)
	require.NoError(t, err)
	_, err = r.kubernetes.RunPod(t.Context(), &deployment, address)
	require.NoError(t, err)
	r.mountOnce(t, "_started", "true")
	r.release.writeFacts(t, "operator.txt", serves())
}

// mountOnce stands in for the kubelet, once the policy's ConfigMap has a value.
func (r *recording) mountOnce(t *testing.T, name, value string) {
	var live corev1.ConfigMap
	testbed.Eventually(t, "the ConfigMap has "+name, func() bool {
		require.NoError(t, r.kubernetes.Admin.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "shop-unstale"}, &live))
		return live.Data[name] == value
	})
	r.save(t, "mounted/live/"+name, value)
	write(t, filepath.Join(r.dir, "next"), value)
	require.NoError(t, os.MkdirAll(filepath.Join(r.dir, "live"), 0o755))
	require.NoError(t, os.Rename(filepath.Join(r.dir, "next"), filepath.Join(r.dir, "live", name)))
}

func (r *recording) annotate(t *testing.T, name, value string) {
	patch := encodeJSON(t, object{"metadata": object{"annotations": object{"unstale.dev/" + name: value}}})
	require.NoError(t, r.kubernetes.Admin.Patch(t.Context(), r.policy, client.RawPatch(types.MergePatchType, []byte(patch))))
	r.mountOnce(t, name, value)
}

func (r *recording) awaitSweep(t *testing.T, rule string, state v1alpha1.SweepState) {
	r.syncer.Await(t, fmt.Sprint("the sweep of ", rule, " is ", state), func(status v1alpha1.PolicyStatus) bool { return sweepOf(status, rule).State == state })
}

// leaveSweeps leaves one that has finished, and a pass that was paused part of the way.
func (r *recording) leaveSweeps(t *testing.T) {
	r.annotate(t, "acknowledge-misses", "1")
	r.annotate(t, "sweep-rules", "member")
	r.annotate(t, "sweep", "1")
	r.awaitSweep(t, "member", v1alpha1.SweepFinished)

	r.annotate(t, "pause-sweeps", "true")
	r.annotate(t, "sweep-rules", "stock")
	r.annotate(t, "sweep", "2")
	r.awaitSweep(t, "stock", v1alpha1.SweepPaused)
	r.source.Exec(t, "shop", testbed.ReadFile(t, r.release.path("changes.sql")))
	r.syncer.AwaitSettled(t, r.source)
	r.annotate(t, "pause-sweeps", "false")
	r.syncer.Await(t, "the pass is done with the leases, and among the keys", func(status v1alpha1.PolicyStatus) bool {
		percent := sweepOf(status, "stock").Percent
		return percent > 55 && percent < 90
	})
	r.annotate(t, "pause-sweeps", "true")
	r.awaitSweep(t, "stock", v1alpha1.SweepPaused)
}

// leaveEntries makes dead letters of the changes to the rows with ID 1. Those of ID 2 wait, and those of ID 3 are ready.
func (r *recording) leaveEntries(t *testing.T) {
	change := func(id int) {
		for _, table := range []string{"product", "offer", "order_0"} {
			r.source.Exec(t, "shop", fmt.Sprintf("UPDATE %s SET version = 1 WHERE id = %d", table, id))
		}
		r.syncer.AwaitSettled(t, r.source)
	}
	worker := startPod(t, r.binary, "retry-worker", r.dir)
	change(1)
	r.publishFailedDelete(t, "1", "nobody's:\xff")
	r.publishFailedDelete(t, "99", "order:1")
	awaitFailedDeletes(t, worker, 0, deadLetters)

	change(2)
	awaitAttempts(t, worker, "refused", 3*entriesPerRound) // twice for each dead letter, and once for each new entry
	awaitFailedDeletes(t, worker, entriesPerRound, deadLetters)
	worker.Stop(t)
	change(3)
}

// publishFailedDelete does as docs/reference/retry.md tells applications to.
func (r *recording) publishFailedDelete(t *testing.T, version, key string) {
	if r.layout == rabbitMQ {
		publish(t, r.channel, queuePrefix+"failed-deletes", rabbitMessage{Headers: amqp.Table{"v": version}, Body: key})
		return
	}
	require.NoError(t, r.cache.XAdd(t.Context(), &redis.XAddArgs{Stream: statePrefix + "failed-deletes", Values: []string{"v", version, "key", key}}).Err())
}

// saveObjects keeps what the operator made, without what the API server added to its metadata.
func (r *recording) saveObjects(t *testing.T) {
	var documents []string
	for _, kind := range [][2]string{{"v1", "ConfigMapList"}, {"apps/v1", "DeploymentList"}} {
		list := &unstructured.UnstructuredList{Object: object{"apiVersion": kind[0], "kind": kind[1]}}
		require.NoError(t, r.kubernetes.Admin.List(t.Context(), list, client.InNamespace("shop")))
		for _, item := range list.Items {
			delete(item.Object, "status")
			for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
				unstructured.RemoveNestedField(item.Object, "metadata", field)
			}
			documents = append(documents, encode(t, item.Object))
		}
	}
	write(t, r.release.path("objects.yaml"), strings.ReplaceAll(strings.Join(documents, "---\n"), string(r.policy.GetUID()), "POLICY-UID"))
}

func (r *recording) saveQueues(t *testing.T) {
	// The messages come first, since those that wait are about to expire.
	messages := map[string][]rabbitMessage{queuePrefix + "wait-16s": takeMessages(t, r.channel, queuePrefix+"wait-16s")}
	require.Len(t, messages[queuePrefix+"wait-16s"], entriesPerRound)

	// AMQP cannot list queues or their arguments.
	path := filepath.Join(t.TempDir(), "definitions.json")
	output(t, "env", slices.Concat(r.broker.Env, []string{
		"RABBITMQ_CTL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1}", // the tool's own port stays on loopback
		testbed.Tool(t, "rabbitmq", "rabbitmqctl"), "export_definitions", path,
	})...)
	definitions := decode[struct {
		Queues []struct {
			Name      string
			Arguments amqp.Table
		}
		Bindings []struct{ Source, Destination string }
	}](t, testbed.ReadFile(t, path))
	queues := map[string]rabbitQueue{}
	for _, defined := range definitions.Queues {
		queue := rabbitQueue{Arguments: defined.Arguments, Messages: append(messages[defined.Name], takeMessages(t, r.channel, defined.Name)...)}
		for _, binding := range definitions.Bindings {
			if binding.Destination == defined.Name {
				queue.Witnesses = append(queue.Witnesses, binding.Source)
			}
		}
		for _, message := range queue.Messages {
			maps.DeleteFunc(message.Headers, func(name string, _ any) bool { return strings.HasPrefix(name, "x-") }) // the broker's own
		}
		queues[defined.Name] = queue
	}
	r.save(t, "rabbitmq.yaml", encode(t, queues))
}

// takeMessages empties a queue.
func takeMessages(t *testing.T, channel *amqp.Channel, queue string) (messages []rabbitMessage) {
	for {
		d, ok, err := channel.Get(queue, true)
		require.NoError(t, err)
		if !ok {
			return messages
		}
		messages = append(messages, rabbitMessage{d.Headers, d.ContentType, d.CorrelationId, d.Expiration, string(d.Body)})
	}
}
