package controllers

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// certificateYears outlasts the cluster. Members trust this one certificate alone, so an expiry would only be an outage.
	certificateYears    = 100
	secretCheckInterval = time.Minute
)

func needsCertificate(source *v1alpha1.SharedSource) bool {
	return !source.Spec.PlainText && source.Spec.CertSecretRef == nil
}

// certificateSecretName ties the Secret, which the operator cannot read, to the certificate that it hands to members.
func certificateSecretName(source *v1alpha1.SharedSource, certificate string) string {
	return relayName(source) + "-tls-" + workerpolicy.Digest(certificate)
}

// applyCertificate makes a certificate when the ConfigMap has none, or its Secret is gone. So deleting the Secret rotates it.
func (s *sharedSources) applyCertificate(ctx context.Context, source *v1alpha1.SharedSource, live *corev1.ConfigMap, memory *sharedMemory) error {
	present := live.Data[corev1.TLSCertKey]
	if !needsCertificate(source) || present != "" && time.Since(memory.secretChecked) < secretCheckInterval {
		return nil
	}
	next, key, err := selfSigned(relayServerName(source))
	if err != nil {
		return fmt.Errorf("make the relay's certificate: %w", err)
	}
	secret := &corev1.Secret{
		ObjectMeta: childMeta(source, certificateSecretName(source, next), string(relay)),
		Type:       corev1.SecretTypeTLS,
		Immutable:  new(true), // so it never holds another certificate than its name says
		Data:       map[string][]byte{corev1.TLSCertKey: []byte(next), corev1.TLSPrivateKeyKey: []byte(key)},
	}

	// A dry run tells whether the present name is taken, with no right to read. It also keeps a certificate whose Secret would be
	// refused from reaching the members.
	rehearsal, trial := &reconciler{client: client.NewDryRunClient(s.operator.client)}, secret.DeepCopy()
	trial.Name = certificateSecretName(source, cmp.Or(present, next))
	err = rehearsal.write(ctx, trial, trial)
	// A full quota refuses before the name is looked at, and must not hold up a relay that has its Secret.
	if _, refused := errors.AsType[*problem.Problem](err); present != "" && (refused || apierrors.IsAlreadyExists(err)) {
		memory.secretChecked = time.Now()
		return nil
	}
	if err != nil {
		return err
	}

	// The ConfigMap goes first: if it was read from a stale cache the write fails, and leaves no Secret behind.
	live.Data[corev1.TLSCertKey], memory.secretChecked = next, time.Time{}
	if err := s.operator.write(ctx, live, live); err != nil {
		return err
	}
	if err := s.operator.write(ctx, secret, secret); err != nil {
		return err
	}
	memory.secretChecked = time.Now()
	return nil
}

// selfSigned returns PEM. The certificate is no authority, so its key vouches for no other name.
func selfSigned(serverName string) (certificate, key string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "unstale relay"},
		DNSNames:              []string{serverName},
		NotBefore:             time.Now().AddDate(0, 0, -1), // a node's clock may be behind
		NotAfter:              time.Now().AddDate(certificateYears, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return "", "", err
	}
	packed, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return "", "", err
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: packed})), nil
}
