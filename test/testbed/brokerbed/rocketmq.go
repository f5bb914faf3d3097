package brokerbed

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker/rocketmq"
	"github.com/unstale/unstale/test/testbed"
)

type rocketMQDriver struct {
	spec v1alpha1.RocketMQ
	// master is the broker's own address.
	master string
	server *testbed.Process
}

// brokerAddress gives one whose port is free, as is that two below it, on which a broker listens too.
func brokerAddress(t testbed.T) string {
	for {
		address := testbed.FreeAddress(t)
		if port, _ := strconv.Atoi(testbed.Port(address)); testbed.Claim(t, port-2) {
			return address
		}
	}
}

func startRocketMQ(t testbed.T, options Options) *Broker {
	t.Helper()
	b := &Broker{Kind: RocketMQ, Address: testbed.FreeAddress(t)}
	d := &rocketMQDriver{spec: v1alpha1.RocketMQ{NameServers: []string{b.Address}}, master: brokerAddress(t)}
	flags := []string{"-Dtls.server.mode=disabled"}
	if c := options.Certificates; c != nil {
		// The broker registers with its name server in plain text, so TLS can only be offered.
		flags = []string{"-Dtls.server.mode=permissive", "-Dtls.test.mode.enable=false", "-Dtls.server.certPath=" + c.ServerCert, "-Dtls.server.keyPath=" + c.ServerKey}
	}
	start := func(main string, jvm []string, settings func(dir string) properties) *testbed.Process {
		p := newJVM(t, "rocketmq", "boot success", slices.Concat(jvm, flags)...)
		p.Args = append(p.Args, "-Drocketmq.home.dir="+p.Dir, main, "-c", p.Write(t, "server.properties", settings(p.Dir).String()))
		p.Start(t)
		return p
	}
	start("org.apache.rocketmq.namesrv.NamesrvStartup", frugal, func(string) properties {
		return properties{"bindAddress": "127.0.0.1", "listenPort": testbed.Port(b.Address)}
	})

	services := filepath.Join(classes(t, "rocketmq"), "META-INF", "service")
	require.NoError(t, os.MkdirAll(services, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(services, "org.apache.rocketmq.store.ha.HAService"), []byte("NoSlaves"), 0o600))
	advertised := "127.0.0.1"
	if options.Host != "" {
		d.spec.NameServers[0] = testbed.StartProxyAt(t, options.Host+":"+testbed.Port(b.Address), b.Address).Address
	}
	if options.Proxied || options.Host != "" {
		// A broker advertises the port that it listens on, so the proxy has that port on another address.
		advertised = cmp.Or(options.Host, "127.0.0.2")
		b.Proxy = testbed.StartProxyAt(t, advertised+":"+testbed.Port(d.master), d.master)
	}
	b.Process = start("org.apache.rocketmq.broker.BrokerStartup", options.jvm(), func(dir string) properties {
		settings := properties{
			"bindAddress": "127.0.0.1", "listenPort": testbed.Port(d.master), "brokerIP1": advertised, "brokerIP2": advertised, "brokerName": "a",
			"namesrvAddr": b.Address, "storePathRootDir": filepath.Join(dir, "data"), "flushDiskType": "SYNC_FLUSH",
			"mappedFileSizeCommitLog": fmt.Sprint(64 << 20), "mappedFileSizeConsumeQueue": "600000", "maxHashSlotNum": "1000", "maxIndexNum": "400000",
			"mappedFileSizeTimerLog": fmt.Sprint(1 << 20), "autoCreateTopicEnable": "false", "diskMaxUsedSpaceRatio": "95", "diskSpaceCleanForciblyRatio": "90",
			"flushConsumerOffsetInterval": "500",
		}
		if options.Fast {
			settings["flushDiskType"] = "ASYNC_FLUSH"
		}
		if options.Certificates != nil {
			user, _ := json.Marshal(map[string]string{"username": testbed.User, "password": testbed.Password})
			settings.with(properties{
				"authenticationEnabled": "true", "initAuthenticationUser": string(user), "authConfigPath": filepath.Join(dir, "data", "config"),
				"authenticationMetadataProvider": "org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider",
			})
			d.spec.SecretRef = account()
		}
		return settings
	})
	b.driver, d.server = d, b.Process
	return b
}

var logbackChatter = regexp.MustCompile(`.*\|-(INFO|WARN).*\n`)

// mqadmin repeats a command that timed out: the tool waits only a few seconds, which a broker that has just started can outlast.
func (d *rocketMQDriver) mqadmin(t testbed.T, arguments ...string) {
	t.Helper()
	var output []byte
	testbed.Eventually(t, "RocketMQ answers mqadmin in time", func() bool {
		var err error
		output, err = exec.Command(testbed.Tool(t, "rocketmq", "java"), slices.Concat(frugal, []string{
			"-Duser.home=" + d.server.Dir, "-Drocketmq.home.dir=" + d.server.Dir, "org.apache.rocketmq.tools.command.MQAdminStartup",
		}, arguments, []string{"-n", d.spec.NameServers[0]})...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return !strings.Contains(string(output), "RemotingTimeoutException")
	})
	require.Contains(t, logbackChatter.ReplaceAllString(string(output), ""), "success")
}

func (d *rocketMQDriver) deleteTopic(t testbed.T, topic string) {
	t.Helper()
	d.mqadmin(t, "deleteTopic", "-c", "DefaultCluster", "-t", topic)
}

// createTopic needs RocketMQ's own tool only for more than one queue.
func (d *rocketMQDriver) createTopic(t testbed.T, topic string, partitions int) {
	t.Helper()
	if count := fmt.Sprint(partitions); partitions > 1 {
		d.mqadmin(t, "updateTopic", "-b", d.master, "-t", topic, "-r", count, "-w", count)
	}
	settings := Settings(testbed.Secrets(), topic)
	settings.Create = partitions == 1
	client, err := rocketmq.Open(d.spec, settings)
	require.NoError(t, err)
	defer client.Close()
	testbed.Eventually(t, "the topic has its queues", func() bool {
		ends, _ := client.Ends(context.Background())
		return len(ends) == partitions
	})
}

func (d *rocketMQDriver) publish(ctx context.Context, topic string, partition int, bodies [][]byte, with map[string]string) error {
	client, err := rocketmq.Open(d.spec, Settings(testbed.Secrets(), topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for _, body := range bodies {
		if _, _, err := client.Send(ctx, partition, body, with); err != nil {
			return err
		}
	}
	return nil
}

func (d *rocketMQDriver) stream(topic string) v1alpha1.Stream {
	spec := d.spec
	spec.NameServers = slices.Clone(spec.NameServers)
	return v1alpha1.Stream{RocketMQ: &v1alpha1.RocketMQStream{RocketMQ: spec, Topics: v1alpha1.Topics{Topic: topic}}}
}

func (d *rocketMQDriver) canalSettings(string) properties {
	return properties{
		"producer":              "com.alibaba.otter.canal.connector.rocketmq.producer.CanalRocketMQProducer",
		"rocketmq.namesrv.addr": d.spec.NameServers[0], "rocketmq.producer.group": "canal", "rocketmq.tag": "canal",
	}
}

func (d *rocketMQDriver) acknowledged(_ testbed.T, topic, group string) (count int64) {
	stored, _ := os.ReadFile(filepath.Join(d.server.Dir, "data", "config", "consumerOffset.json"))
	if found := regexp.MustCompile(`"` + topic + "@" + group + `":\{0:(\d+)`).FindSubmatch(stored); found != nil {
		count, _ = strconv.ParseInt(string(found[1]), 10, 64)
	}
	return count
}
