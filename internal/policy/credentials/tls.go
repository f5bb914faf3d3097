package credentials

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// TLSFor returns the settings for one new connection to address, or nil when spec is nil. Where sentinels or a
// cluster chose the address, namedBy are the policy's own addresses: a client certificate that may be sent to
// those may also be sent to the server that they name.
func TLSFor(store Store, spec *v1alpha1.TLS, address string, namedBy ...string) (*tls.Config, error) {
	if spec == nil {
		return nil, nil
	}
	host, _, _ := net.SplitHostPort(address)
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: cmp.Or(spec.ServerName, host)}
	if spec.CA != nil {
		roots, err := authorities(store, spec.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	if ref := spec.ClientCertSecretRef; ref != nil {
		if len(namedBy) == 0 {
			namedBy = []string{address}
		}
		data, err := secretFor(store, ref.Name, namedBy)
		if err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
		if err != nil {
			return nil, problem.Stalled(v1alpha1.ReasonSecretInvalid,
				"Secret %q needs a PEM certificate in tls.crt and its key in tls.key (%w); make it with kubectl create secret tls", ref.Name, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func authorities(store Store, ca *v1alpha1.CA) (*x509.CertPool, error) {
	kind, ref, read := "Secret", ca.SecretRef, store.Secret
	if ref == nil {
		kind, ref, read = "ConfigMap", ca.ConfigMapRef, store.ConfigMap
	}
	data, err := read(ref.Name)
	if err != nil {
		return nil, err
	}
	bundle, err := required(data, kind, ref.Name, ca.Key, "tls.ca.key")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, problem.Stalled(v1alpha1.ReasonSecretInvalid, "key %q of %s %q holds no PEM certificate; put the CA's there", ca.Key, kind, ref.Name)
	}
	return roots, nil
}
