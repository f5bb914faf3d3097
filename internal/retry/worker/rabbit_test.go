package worker

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// The tests with a broker of their own run alone, since starting one takes a whole core.
func TestEntriesOutliveAKilledBrokerBehindTLS(t *testing.T) {
	certificates, address := testbed.NewCertificates(t), testbed.FreeAddress(t)
	server := testbed.StartRabbitMQ(t, "listeners.ssl.default = "+address, "ssl_options.cacertfile = "+certificates.CA,
		"ssl_options.certfile = "+certificates.ServerCert, "ssl_options.keyfile = "+certificates.ServerKey,
		"ssl_options.verify = verify_peer", "ssl_options.fail_if_no_peer_cert = true")
	testbed.Eventually(t, "the broker listens for TLS, which it begins after its plain port", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	f := onRabbit(t, server)
	f.spec.MaxAttempts, f.spec.InitialBackoff, f.spec.MaxBackoff = 1000, duration(2*time.Second), duration(2*time.Second)
	f.spec.Queue.RabbitMQ.Address = address
	f.spec.Queue.RabbitMQ.TLS = testbed.NewCertificates(t).Spec(t, f.around.Memory)
	_, err := f.open().Stats(t.Context())
	require.ErrorContains(t, err, "certificate")

	f.spec.Queue.RabbitMQ.TLS = certificates.Spec(t, f.around.Memory)
	q, mark := f.start()
	f.startWorker()
	f.push(q, "user:locked:waiting")
	f.awaitTries("user:locked:waiting", 1)
	server.AwaitQueuesStored(t)
	f.push(q, "user:locked:fresh")
	server.Kill(t)
	f.cache.mend()
	server.Start(t)
	f.awaitDeleted("user:locked:waiting", "user:locked:fresh")
	f.requireIntact(q, mark, true)
}

func TestBlockedBrokerRefusesPushesAndIsStillCounted(t *testing.T) {
	f := onRabbit(t, testbed.StartRabbitMQ(t, "disk_free_limit.absolute = 1000000GB"))
	q, _ := f.start()
	testbed.Eventually(t, "the alarm blocks a push", func() bool {
		err := q.Push(t.Context(), entriesFor("user:1"))
		if err != nil {
			require.ErrorContains(t, err, "disk alarm")
		}
		return err != nil
	})
	_, err := q.Stats(t.Context())
	require.NoError(t, err)
}

func TestBrokersRefusalsNameTheFix(t *testing.T) {
	t.Parallel()
	server := testbed.SharedRabbitMQ(t)
	f := onRabbit(t, server)
	f.secret(server.User, server.Password+"\n")
	q := f.open()
	_, err := q.Stats(t.Context())
	require.ErrorContains(t, err, "trailing newline")
	require.NotContains(t, err.Error(), server.Password)

	f.secret(server.User, server.Password)
	_, err = q.Stats(t.Context())
	require.NoError(t, err, "a rotated password is picked up")

	f.spec.Queue.RabbitMQ.VHost = "absent"
	_, err = f.open().Stats(t.Context())
	require.ErrorContains(t, err, `virtual host "absent"`)
}
