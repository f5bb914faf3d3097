package testbed

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// Certificates are the paths of PEM files: a private authority, and what it signed for a server on loopback and for a client.
type Certificates struct {
	CA                    string
	ServerCert, ServerKey string
	ClientCert, ClientKey string
}

// NewCertificates makes a new authority, so two calls give certificates that do not trust each other.
func NewCertificates(t T) *Certificates {
	t.Helper()
	c := certificatesIn(TempDir(t))
	ca := issue(t, nil, c.CA, c.CA+".key", &x509.Certificate{
		Subject: pkix.Name{CommonName: "testbed authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	issue(t, ca, c.ServerCert, c.ServerKey, &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.ParseIP(loopback)},
	})
	issue(t, ca, c.ClientCert, c.ClientKey, &x509.Certificate{Subject: pkix.Name{CommonName: User}})
	return c
}

func certificatesIn(dir string) *Certificates {
	return &Certificates{
		CA:         filepath.Join(dir, "ca.crt"),
		ServerCert: filepath.Join(dir, "server.crt"), ServerKey: filepath.Join(dir, "server.key"),
		ClientCert: filepath.Join(dir, "client.crt"), ClientKey: filepath.Join(dir, "client.key"),
	}
}

// issue writes a certificate and its key. A nil signer means that it signs itself.
func issue(t T, signer *tls.Certificate, certFile, keyFile string, template *x509.Certificate) *tls.Certificate {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	issued := &tls.Certificate{Leaf: template, PrivateKey: key}
	if signer == nil {
		signer = issued
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	der, err = x509.MarshalPKCS8PrivateKey(key) // Java reads no other form
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	return issued
}

// MySQLFlags make a MySQL server offer TLS with these certificates. Add --require-secure-transport=ON to demand it.
func (c *Certificates) MySQLFlags() []string {
	return []string{"--ssl-ca=" + c.CA, "--ssl-cert=" + c.ServerCert, "--ssl-key=" + c.ServerKey}
}

// RedisFlags make a Redis, Sentinel or Cluster speak only TLS, and demand a client certificate.
func (c *Certificates) RedisFlags() []string {
	return []string{
		"--tls-ca-cert-file", c.CA, "--tls-cert-file", c.ServerCert, "--tls-key-file", c.ServerKey,
		"--tls-replication", "yes", "--tls-cluster", "yes",
	}
}

// Spec puts the authority and the client's certificate into the Secret "tls", and returns the settings that name it.
func (c *Certificates) Spec(t T, secrets credentials.Memory) *v1alpha1.TLS {
	t.Helper()
	data := map[string][]byte{}
	for key, path := range map[string]string{"ca.crt": c.CA, "tls.crt": c.ClientCert, "tls.key": c.ClientKey} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		data[key] = content
	}
	ref := &v1alpha1.ObjectRef{Name: "tls"}
	secrets.Secrets[ref.Name] = data
	return &v1alpha1.TLS{CA: &v1alpha1.CA{SecretRef: ref, Key: "ca.crt"}, ClientCertSecretRef: ref}
}

// ClientConfig trusts the authority and presents the client's certificate.
func (c *Certificates) ClientConfig(t T) *tls.Config {
	t.Helper()
	secrets := Secrets()
	config, err := credentials.TLSFor(secrets, c.Spec(t, secrets), net.JoinHostPort(loopback, ""))
	require.NoError(t, err)
	return config
}
