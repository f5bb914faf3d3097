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
	if spec.Verify == v1alpha1.TLSVerifyCA {
		if spec.CA == nil {
			return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy,
				"tls.verify is CA without tls.ca, which would trust anybody with a public certificate; give the server's authority in tls.ca")
		}
		// Go checks the name and the chain together, or neither.
		config.InsecureSkipVerify, config.VerifyConnection = true, signedBy(config.RootCAs)
	}
	if ref := spec.ClientCertSecretRef; ref != nil {
		if len(namedBy) == 0 {
			namedBy = []string{address}
		}
		if _, err := secretFor(store, ref.Name, namedBy); err != nil {
			return nil, err
		}
		certificate, err := Certificate(store, ref.Name)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{*certificate}
	}
	return config, nil
}

// Certificate reads a Secret of type kubernetes.io/tls.
func Certificate(store Store, name string) (*tls.Certificate, error) {
	data, err := store.Secret(name)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
	if err != nil {
		return nil, problem.Stalled(v1alpha1.ReasonSecretInvalid,
			"Secret %q needs a PEM certificate in tls.crt and its key in tls.key (%w); make it with kubectl create secret tls", name, err)
	}
	return &certificate, nil
}

// signedBy checks all that Go would, except for the server's name.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		chain := state.PeerCertificates // A client never sees it empty.
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range chain[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := chain[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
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
