//go:build brokers && record

package brokers

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// TestRecord writes the messages that the tests of internal/source/stream read, one to a line. Protobuf is quoted as Go quotes it.
func TestRecord(t *testing.T) {
	const dir = "../../internal/source/stream/testdata/"
	script, err := os.ReadFile(dir + "changes.sql")
	require.NoError(t, err)
	for name, p := range map[string]struct {
		format   v1alpha1.StreamFormat
		settings map[string]string
	}{
		"canal-flat":     {v1alpha1.StreamCanal, nil},
		"canal-protobuf": {v1alpha1.StreamCanal, map[string]string{"canal.mq.flatMessage": "false"}},
		"debezium":       {v1alpha1.StreamDebezium, map[string]string{"provide.transaction.metadata": "true"}},
		"debezium-bare":  {v1alpha1.StreamDebezium, map[string]string{"converter.schemas.enable": "false"}},
	} {
		server, kafka := testbed.StartMySQL(t, testbed.MySQL80, "--gtid-mode=ON", "--enforce-gtid-consistency=ON"), brokerbed.Shared(t, brokerbed.Kafka)
		server.Exec(t, "", "CREATE DATABASE shop")
		publication := brokerbed.Publication{MySQL: server, Databases: "shop", Broker: kafka, Topic: kafka.NewTopic(t, 1), Settings: p.settings}
		brokerbed.StartPublisher(t, p.format, publication)
		server.Exec(t, "shop", string(script))

		var lines bytes.Buffer
		topic, done := kafka.Open(t, publication.Topic), errors.New("the last has come")
		require.Equal(t, done, broker.NewFollower(topic, nil).Run(t.Context(), func(b broker.Batch, _ bool) error {
			for _, m := range b.Messages {
				if name == "canal-protobuf" {
					fmt.Fprintf(&lines, "%q\n", m.Body)
				} else {
					fmt.Fprintf(&lines, "%s\n", m.Body)
				}
				if bytes.Contains(m.Body, []byte("the_end")) {
					return done
				}
			}
			return nil
		}))
		topic.Close()
		require.NoError(t, os.WriteFile(dir+name+".txt", lines.Bytes(), 0o600))
	}
}
