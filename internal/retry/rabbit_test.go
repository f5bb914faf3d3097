package retry

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// The tests with a broker of their own run alone, since starting one takes a whole core.
func TestEntriesOutliveAKilledBrokerBehindTLS(t *testing.T) {
	certificates, address := testbed.NewCertificates(t), testbed.FreeAddress(t)
	server := testbed.StartRabbitMQ(t, "listeners.ssl.default = "+address, "ssl_options.cacertfile = "+certificates.CA,
		"ssl_options.certfile = "+certificates.ServerCert, "ssl_options.keyfile = "+certificates.ServerKey,
		"ssl_options.verify = verify_peer", "ssl_options.fail_if_no_peer_cert = true")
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

func TestVersionHeaderMayBeTextOrANumber(t *testing.T) {
	for _, version := range []any{"1", []byte("1"), int32(1), uint8(1), float64(1)} {
		entry := published(fieldsOf(amqp.Delivery{Headers: amqp.Table{"v": version, "trace": "x"}, Body: []byte("user:1")}))
		require.Equal(t, "user:1", string(entry.Key), "%T", version)
	}
}

func TestCountBridgesEntriesInAWorkersHands(t *testing.T) {
	var q rabbitQueue
	start := time.Now()
	require.Equal(t, Stats{Retrying: 5}, q.bridgeDip(Stats{Retrying: 5}, start))
	require.Equal(t, Stats{Retrying: 5}, q.bridgeDip(Stats{}, start.Add(time.Second)))
	require.Equal(t, Stats{Retrying: 3, DeadLettered: 2}, q.bridgeDip(Stats{DeadLettered: 2}, start.Add(time.Second)))
	require.Equal(t, Stats{}, q.bridgeDip(Stats{}, start.Add(dipAllowance)))
}

func TestRepeatIsMergedOnlyIntoASureSleeper(t *testing.T) {
	now := time.Now()
	with := func(attempts int32, mark string) parcel {
		return parcel{entry: Entry{Key: []byte("user:1"), Attempts: attempts}, delay: time.Second, mark: mark}
	}
	var s sleepers
	s.add(with(3, "A"), now)
	require.True(t, s.cover(with(3, "A"), now))
	require.False(t, s.cover(with(3, "A"), now.Add(time.Second)), "it may have woken")
	require.False(t, s.cover(with(4, "A"), now), "it is younger")
	require.False(t, s.cover(with(3, "B"), now), "its queue may have been deleted")
}
