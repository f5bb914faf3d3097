package brokerbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

type kafkaDriver struct {
	spec v1alpha1.Kafka
	// plain is the address of the listener that needs no account.
	plain string
}

func startKafka(t testbed.T, options Options) *Broker {
	t.Helper()
	own, controller := testbed.FreeAddress(t), testbed.FreeAddress(t)
	b := &Broker{Kind: Kafka, Address: own, Process: newJVM(t, "kafka", "Kafka Server started", options.jvm()...)}
	if options.Proxied {
		b.Proxy = testbed.StartProxy(t, own)
		b.Address = b.Proxy.Address
	}
	d := &kafkaDriver{plain: b.Address}
	settings := properties{
		"process.roles": "broker,controller", "node.id": "1", "controller.listener.names": "CONTROLLER", "controller.quorum.bootstrap.servers": controller,
		"listeners": "PLAINTEXT://" + own + ",CONTROLLER://" + controller, "advertised.listeners": "PLAINTEXT://" + b.Address + ",CONTROLLER://" + controller,
		"log.dirs": filepath.Join(b.Dir, "data"), "offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1",
		"transaction.state.log.num.partitions": "1", "transaction.state.log.replication.factor": "1", "transaction.state.log.min.isr": "1",
		"log.cleaner.dedupe.buffer.size": fmt.Sprint(4 << 20), "auto.create.topics.enable": "false", "message.max.bytes": fmt.Sprint(32 << 20),
		"broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "500",
	}
	if c := options.Certificates; c != nil {
		key, keyErr := os.ReadFile(c.ServerKey)
		certificate, certificateErr := os.ReadFile(c.ServerCert)
		require.NoError(t, keyErr, certificateErr)
		b.Address, d.spec.SecretRef, d.spec.Mechanism = testbed.FreeAddress(t), account(), v1alpha1.SASLPlain
		settings["listeners"] += ",SASL_SSL://" + b.Address
		settings["advertised.listeners"] += ",SASL_SSL://" + b.Address
		settings.with(properties{
			"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
			"ssl.keystore.type":              "PEM", "ssl.keystore.location": b.Write(t, "keystore.pem", string(key)+string(certificate)), "sasl.enabled.mechanisms": "PLAIN",
			"listener.name.sasl_ssl.plain.sasl.jaas.config": fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q;",
				testbed.User, testbed.Password),
		})
	}
	d.spec.Brokers, b.driver = []string{b.Address}, d
	b.Args = append(b.Args, "kafka.Kafka", b.Write(t, "server.properties", settings.String()))
	formatKafka(t, b.Process)
	b.Start(t)
	return b
}

func formatKafka(t testbed.T, p *testbed.Process) {
	t.Helper()
	output, err := exec.Command(testbed.Tool(t, "kafka", "java"), slices.Concat(frugal, []string{
		"kafka.tools.StorageTool", "format", "--standalone", "-t", "dGVzdGJlZC1jbHVzdGVyLQ", "-c", filepath.Join(p.Dir, "server.properties"),
	})...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// KafkaClient is closed when the test ends.
func (b *Broker) KafkaClient(t testbed.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return b.driver.(*kafkaDriver).client(t, options...)
}

func (d *kafkaDriver) client(t testbed.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(d.plain), kgo.MetadataMinAge(100*time.Millisecond))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func (d *kafkaDriver) createTopic(t testbed.T, topic string, partitions int) {
	t.Helper()
	admin := kadm.NewClient(d.client(t))
	_, err := admin.CreateTopic(context.Background(), int32(partitions), 1, nil, topic)
	require.NoError(t, err)
	testbed.Eventually(t, "each partition has a leader", func() bool {
		ends, err := admin.ListEndOffsets(context.Background(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
	})
}

func (d *kafkaDriver) deleteTopic(t testbed.T, topic string) {
	t.Helper()
	_, err := kadm.NewClient(d.client(t)).DeleteTopic(context.Background(), topic)
	require.NoError(t, err)
}

func (d *kafkaDriver) expire(t testbed.T, topic, _ string, _ []byte) {
	t.Helper()
	admin := kadm.NewClient(d.client(t))
	ends, err := admin.ListEndOffsets(context.Background(), topic)
	require.NoError(t, err)
	deleted, err := admin.DeleteRecords(context.Background(), ends.Offsets())
	require.NoError(t, errors.Join(err, deleted.Error()))
}

func (d *kafkaDriver) publish(ctx context.Context, topic string, partition int, bodies [][]byte, _ map[string]string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(d.plain), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(),
		kgo.RecordDeliveryTimeout(10*time.Second), kgo.ProducerBatchMaxBytes(30<<20), kgo.ProducerLinger(0), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, len(bodies))
	for i, body := range bodies {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(partition), Value: body}
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func (d *kafkaDriver) stream(topic string) v1alpha1.Stream {
	return v1alpha1.Stream{Kafka: &v1alpha1.KafkaStream{Kafka: d.spec, Topics: v1alpha1.Topics{Topic: topic}}}
}

func (d *kafkaDriver) canalSettings(string) properties {
	return properties{
		"producer":                "com.alibaba.otter.canal.connector.kafka.producer.CanalKafkaProducer",
		"kafka.bootstrap.servers": d.plain, "kafka.acks": "all", "kafka.linger.ms": "1", "kafka.max.request.size": fmt.Sprint(8 << 20),
	}
}

func (d *kafkaDriver) acknowledged(t testbed.T, topic, group string) int64 {
	t.Helper()
	client := d.client(t)
	defer client.Close()
	offsets, _ := kadm.NewClient(client).FetchOffsets(context.Background(), group) // an unknown group has acknowledged nothing
	first, _ := offsets.Lookup(topic, 0)
	return max(first.At, 0)
}
