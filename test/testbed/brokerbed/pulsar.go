package brokerbed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

const entriesPerLedger = 50

type pulsarDriver struct {
	spec v1alpha1.Pulsar
	// plain is the address of the listener without TLS.
	plain, web string
}

func startPulsar(t testbed.T, options Options) *Broker {
	t.Helper()
	own := testbed.FreeAddress(t)
	b, d := &Broker{Kind: Pulsar, Address: own}, &pulsarDriver{web: testbed.FreeAddress(t)}
	settings := properties{
		"clusterName": "standalone", "bindAddress": "127.0.0.1", "brokerServicePort": testbed.Port(own), "webServicePort": testbed.Port(d.web),
		"managedLedgerDefaultEnsembleSize": "1", "managedLedgerDefaultWriteQuorum": "1", "managedLedgerDefaultAckQuorum": "1",
		"webSocketServiceEnabled": "false", "loadBalancerEnabled": "false", "systemTopicEnabled": "false", "topicLevelPoliciesEnabled": "false",
		"brokerDeleteInactiveTopicsEnabled": "false", "defaultNumberOfNamespaceBundles": "1", "managedLedgerCacheSizeMB": "32",
		// A new ledger begins every few messages, and old ones go soon, as they do over hours in production.
		"managedLedgerMaxEntriesPerLedger": fmt.Sprint(entriesPerLedger), "managedLedgerMinLedgerRolloverTimeMinutes": "0", "retentionCheckIntervalInSeconds": "2",
		// These are the bookie's.
		"listeningInterface": "lo", "allowLoopback": "true", "advertisedAddress": "127.0.0.1", "journalWriteData": "true", "journalSyncData": "false",
		"dbStorage_writeCacheMaxSizeMb": "32", "dbStorage_readAheadCacheMaxSizeMb": "16", "dbStorage_rocksDB_blockCacheSize": "8388608",
		"diskUsageThreshold": "0.999", "diskUsageWarnThreshold": "0.99", "journalPreAllocSizeMB": "1",
	}
	if options.Fast {
		settings.with(properties{"managedLedgerMaxEntriesPerLedger": "50000", "defaultRetentionTimeInMinutes": "60", "defaultRetentionSizeInMB": "-1"})
	}
	if options.Proxied {
		b.Proxy = testbed.StartProxy(t, own)
		b.Address = b.Proxy.Address
		settings.with(properties{"advertisedListeners": "proxy:pulsar://" + b.Address, "internalListenerName": "proxy"})
	}
	d.plain = b.Address
	b.Process = newJVM(t, "pulsar", "started", options.jvm()...)
	if c := options.Certificates; c != nil {
		b.Address, d.spec.SecretRef = testbed.FreeAddress(t), account()
		settings.with(properties{
			"brokerServicePortTls": testbed.Port(b.Address), "tlsCertificateFilePath": c.ServerCert, "tlsKeyFilePath": c.ServerKey,
			"authenticationEnabled": "true", "authenticationProviders": "org.apache.pulsar.broker.authentication.AuthenticationProviderBasic",
			// The line is what htpasswd -m gives for testbed.Password.
			"basicAuthConf":                        b.Write(t, "htpasswd", testbed.User+":$apr1$testbed$pb/fOUqDFjPb0i1S1LDDx0\n"),
			"brokerClientAuthenticationPlugin":     "org.apache.pulsar.client.impl.auth.AuthenticationBasic",
			"brokerClientAuthenticationParameters": fmt.Sprintf(`{"userId":%q,"password":%q}`, testbed.User, testbed.Password),
		})
	}
	d.spec.Address, d.spec.Namespace, b.driver = b.Address, "public/default", d
	b.Answers(func(ctx context.Context) error {
		_, err := d.admin(ctx, http.MethodGet, "namespaces/public/default", "")
		if err == nil {
			requireLoopbackOnly(t, b.Process)
		}
		return err
	})
	data := filepath.Join(b.Dir, "data")
	b.Args = append(b.Args, "org.apache.pulsar.PulsarStandaloneStarter", "-c", b.Write(t, "standalone.conf", settings.String()), "-nfw", "-nss",
		"-a", "127.0.0.1", "--bookkeeper-port", testbed.Port(testbed.FreeAddress(t)),
		"--metadata-dir", filepath.Join(data, "metadata"), "--bookkeeper-dir", filepath.Join(data, "ledgers"))
	b.Start(t)
	return b
}

func (d *pulsarDriver) admin(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+d.web+"/admin/v2/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(testbed.User, testbed.Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s: %.300s", response.Status, answer)
	}
	return answer, err
}

func (d *pulsarDriver) deleteTopic(t testbed.T, topic string) {
	t.Helper()
	_, err := d.admin(context.Background(), http.MethodDelete, "persistent/public/default/"+topic+"?force=true", "")
	require.NoError(t, err)
}

func (d *pulsarDriver) expire(t testbed.T, topic, group string, filler []byte) {
	t.Helper()
	path := "persistent/public/default/" + topic
	firstLedger := func() int64 {
		answer, err := d.admin(context.Background(), http.MethodGet, path+"/internalStats", "")
		require.NoError(t, err)
		var stats struct{ Ledgers []struct{ LedgerID int64 } }
		require.NoError(t, json.Unmarshal(answer, &stats))
		return stats.Ledgers[0].LedgerID
	}
	first := firstLedger()
	testbed.Eventually(t, "the first ledger is dropped", func() bool {
		for range entriesPerLedger / 2 {
			require.NoError(t, d.publish(context.Background(), topic, 0, [][]byte{filler}, nil))
		}
		_, err := d.admin(context.Background(), http.MethodPost, path+"/subscription/"+group+"/skip_all", "")
		require.NoError(t, err)
		return firstLedger() != first
	})
}

// createTopic allows for a client that has made the topic by asking for it.
func (d *pulsarDriver) createTopic(t testbed.T, topic string, partitions int) {
	t.Helper()
	path, body := "persistent/public/default/"+topic, ""
	if partitions > 1 {
		path, body = path+"/partitions", fmt.Sprint(partitions)
	}
	if _, err := d.admin(context.Background(), http.MethodPut, path, body); err != nil {
		require.ErrorContains(t, err, "already exists")
	}
}

func (d *pulsarDriver) publish(ctx context.Context, topic string, partition int, bodies [][]byte, with map[string]string) error {
	account, _ := pulsar.NewAuthenticationBasic(testbed.User, testbed.Password) // it refuses only empty ones
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		Authentication: account, URL: "pulsar://" + d.plain, OperationTimeout: 5 * time.Second, Logger: log.DefaultNopLogger(), MetricsRegisterer: prometheus.NewRegistry(),
	})
	if err != nil {
		return err
	}
	defer client.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{
		Topic: topic, SendTimeout: 10 * time.Second, MessageRouter: func(*pulsar.ProducerMessage, pulsar.TopicMetadata) int { return partition },
	})
	if err != nil {
		return err
	}
	// They go in batches, as Canal's do.
	var sent sync.WaitGroup
	failures := make([]error, len(bodies))
	for i, body := range bodies {
		sent.Add(1)
		producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: body, Properties: with}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			failures[i] = err
			sent.Done()
		})
	}
	sent.Wait()
	return errors.Join(failures...)
}

func (d *pulsarDriver) stream(topic string) v1alpha1.Stream {
	return v1alpha1.Stream{Pulsar: &v1alpha1.PulsarStream{Pulsar: d.spec, Topics: v1alpha1.Topics{Topic: topic}}}
}

func (d *pulsarDriver) canalSettings(string) properties {
	return properties{
		"producer":           "com.alibaba.otter.canal.connector.pulsarmq.producer.CanalPulsarMQProducer",
		"pulsarmq.serverUrl": "pulsar://" + d.spec.Address, "pulsarmq.topicTenantPrefix": "public/default",
	}
}

func (d *pulsarDriver) acknowledged(t testbed.T, topic, group string) int64 {
	t.Helper()
	answer, err := d.admin(context.Background(), http.MethodGet, "persistent/public/default/"+topic+"/internalStats", "")
	require.NoError(t, err)
	var stats struct {
		Cursors map[string]struct{ MessagesConsumedCounter int64 }
	}
	require.NoError(t, json.Unmarshal(answer, &stats))
	return stats.Cursors[group].MessagesConsumedCounter
}
