package testpolicy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestASpecComesBackWithItsDefaultsAndObjects(t *testing.T) {
	secrets := testbed.Secrets()
	secrets.ConfigMaps["ca"] = map[string][]byte{"ca.crt": []byte("line\n---\nline\n")}
	loaded := Load(t, testbed.PolicySpec(
		(&testbed.MySQL{Address: "127.0.0.1:1"}).Spec("shop"), (&testbed.Redis{Address: "127.0.0.1:2"}).Spec(),
		v1alpha1.Rule{Name: "product", Table: "product", Keys: []string{"product:#{id}"}},
	), secrets)

	require.Equal(t, v1alpha1.StrategyDoubleDelete, loaded.Spec.Strategy.Type)
	account, err := loaded.Secret("mysql")
	require.NoError(t, err)
	require.Equal(t, secrets.Secrets["mysql"], account)
	bundle, err := loaded.ConfigMap("ca")
	require.NoError(t, err)
	require.Equal(t, secrets.ConfigMaps["ca"], bundle)
}
