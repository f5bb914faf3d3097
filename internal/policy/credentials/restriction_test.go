package credentials_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type restricted struct{ credentials.Memory }

func (restricted) RestrictsSecrets() bool { return true }

func requireNotAllowed(t *testing.T, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, v1alpha1.ReasonAddressNotAllowed, problem.From(err, "").Reason)
	require.NotContains(t, err.Error(), "hunter2")
}

func TestARestrictedAccountGoesOnlyWhereItsSecretSays(t *testing.T) {
	store := restricted{credentials.Memory{Secrets: map[string]map[string][]byte{
		"db":    {"password": []byte("hunter2"), "host": []byte("db.shop.svc"), "allowedAddresses": []byte("DB.shop.svc:3306,\r\n [fd00::1]:3306\n")},
		"other": {"password": []byte("hunter2")},
	}}}
	db := &v1alpha1.SecretRef{Name: "db"}
	account, err := credentials.AccountFor(store, db, "db.shop.svc:3306", "[fd00::1]:3306")
	require.NoError(t, err)
	require.Equal(t, "hunter2", account.Password)

	for _, addresses := range [][]string{{}, {"db.shop.svc:3307"}, {"shop.svc:3306"}, {"db.shop.svc:3306", "elsewhere:3306"}} {
		_, err = credentials.AccountFor(store, db, addresses...)
		requireNotAllowed(t, err)
	}
	_, err = credentials.AccountFor(store, &v1alpha1.SecretRef{Name: "other"}, "db.shop.svc:3306")
	requireNotAllowed(t, err)

	address, err := credentials.Address(store, "", db, "3306")
	require.NoError(t, err)
	require.Equal(t, "db.shop.svc:3306", address)
	for _, ref := range []v1alpha1.SecretRef{{Name: "db", HostKey: "password"}, {Name: "db", PortKey: "password"}} {
		_, err = credentials.Address(store, "", &ref, "3306")
		requireNotAllowed(t, err)
	}
}

func TestRestrictedSecretsFollowAListedSentinel(t *testing.T) {
	store, certificates := restricted{testbed.Secrets()}, testbed.NewCertificates(t)
	sentinel := testbed.StartSentinel(t, certificates.RedisFlags()...)
	spec := sentinel.Spec()
	spec.Addresses, spec.TLS = spec.Addresses[:1], certificates.Spec(t, store.Memory)
	_, err := redisclient.NewConnector(spec, store)
	requireNotAllowed(t, err)

	store.Secrets["tls"][credentials.AllowedAddressesKey] = []byte(spec.Addresses[0])
	connector, err := redisclient.NewConnector(spec, store)
	require.NoError(t, err)
	master, err := connector.Master()
	require.NoError(t, err)
	defer master.Close()
	require.NoError(t, master.Set(t.Context(), "key", "value", 0).Err())

	_, err = credentials.TLSFor(store, spec.TLS, sentinel.Master(t).Address)
	requireNotAllowed(t, err)
}
