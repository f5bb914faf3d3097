package relay

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
)

func TestATokenGetsTheDatabasesOfItsGrants(t *testing.T) {
	newKey := func() jose.JSONWebKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		return jose.JSONWebKey{Key: key, KeyID: "cluster"}
	}
	cluster, now := newKey(), time.Now()
	keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{cluster.Public()}})
	require.NoError(t, err)
	token := func(key jose.JSONWebKey, edit func(*jwt.Claims)) string {
		claims := jwt.Claims{Subject: "system:serviceaccount:shop:default", Audience: []string{policy.Audience("data", "main")}, Expiry: jwt.NewNumericDate(now.Add(time.Hour))}
		edit(&claims)
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
		require.NoError(t, err)
		signed, err := jwt.Signed(signer).Claims(claims).Serialize()
		require.NoError(t, err)
		return signed
	}
	static := func(key string) *v1alpha1.TokenRef { return &v1alpha1.TokenRef{Name: "tokens", Key: key} }
	a, err := readAccess(&policy.Shared{
		SharedSource: &v1alpha1.SharedSource{ObjectMeta: metav1.ObjectMeta{Namespace: "data", Name: "main"}},
		Store:        credentials.Memory{Secrets: map[string]map[string][]byte{"tokens": {"good": []byte("0123456789abcdef\r\n"), "short": []byte("abc"), "empty": nil}}},
		Access: func() (policy.Access, error) {
			return policy.Access{Keys: keys, Grants: []v1alpha1.Grant{
				{Databases: []string{"a"}, Namespaces: []string{"shop"}, TokenSecretRef: static("good")},
				{Databases: []string{"b"}, Namespaces: []string{"shop", "blog"}, TokenSecretRef: static("short")},
				{Databases: []string{"c"}, TokenSecretRef: static("good")}, {Databases: []string{"d"}, TokenSecretRef: static("empty")},
			}}, nil
		},
	})
	require.NoError(t, err)
	require.Len(t, a.problems, 2)

	for given, want := range map[string][]string{token(cluster, func(*jwt.Claims) {}): {"a", "b"}, "0123456789abcdef": {"a", "c"}} {
		who, refusal := a.admit(given, now)
		require.Nil(t, refusal)
		assert.Equal(t, want, who.databases)
	}
	for name, given := range map[string]string{
		"none": "", "too short": "abc",
		"of another cluster": token(newKey(), func(*jwt.Claims) {}),
		"for another relay":  token(cluster, func(c *jwt.Claims) { c.Audience = []string{policy.Audience("data", "other")} }),
		"also for others":    token(cluster, func(c *jwt.Claims) { c.Audience = append(c.Audience, "api") }),
		"expired":            token(cluster, func(c *jwt.Claims) { c.Expiry = jwt.NewNumericDate(now.Add(-2 * time.Minute)) }),
		"without an end":     token(cluster, func(c *jwt.Claims) { c.Expiry = nil }),
		"of no account":      token(cluster, func(c *jwt.Claims) { c.Subject = "shop" }),
	} {
		_, refusal := a.admit(given, now)
		assert.Equal(t, errToken, refusal, name)
	}
	_, refusal := a.admit(token(cluster, func(c *jwt.Claims) { c.Subject = "system:serviceaccount:other:shop" }), now)
	assert.Equal(t, v1alpha1.ReasonNotGranted, refusal.Reason)
}
