package shared

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"strconv"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql"
)

// Source is MySQL as a member sees it: tables through the policy's own account, and changes through the relay.
type Source struct {
	*mysql.Source

	client *client
}

// Connect checks that the relay grants the policy's database, and that both reach the same server.
func Connect(ctx context.Context, p *policy.Policy) (*Source, error) {
	to, err := routeOf(p)
	if err != nil {
		return nil, err
	}
	c := newClient(to)
	member, err := mysql.ConnectMember(ctx, p.Spec.Source.MySQL, p, c)
	if err != nil {
		c.close()
		return nil, err
	}
	return &Source{member, c}, nil
}

// Close releases the connections.
func (s *Source) Close() {
	s.Source.Close()
	s.client.close()
}

// route is how to reach a relay. Its functions are called anew for each use, so that a rotation needs no restart.
type route struct {
	addresses []string
	token     func() (string, error)
	// tls is nil for plain text.
	tls func(address string) (*tls.Config, error)
}

func routeOf(p *policy.Policy) (route, error) {
	spec := p.Spec.Source.Shared
	if len(spec.Addresses) == 0 {
		return mountedRoute(p)
	}
	to := route{addresses: credentials.WithPorts(spec.Addresses, strconv.Itoa(policy.RelayPort))}
	to.token = func() (string, error) { return credentials.TokenFor(p, spec.TokenSecretRef, to.addresses) }
	if !spec.PlainText {
		to.tls = func(address string) (*tls.Config, error) { return credentials.TLSFor(p, orDefault(spec.TLS), address) }
	}
	return to, nil
}

func mountedRoute(p *policy.Policy) (route, error) {
	given, own := p.Relay, p.Spec.Source.Shared.TLS
	if given == nil {
		return route{}, problem.Stalled(v1alpha1.ReasonInvalidPolicy, "only a pod of the operator's can prove its namespace to the relay of %q; "+
			"name the policy on its cluster, or give source.shared.addresses and source.shared.tokenSecretRef", p.Spec.Source.Shared.Name)
	}
	to := route{addresses: []string{given.Address}}
	to.token = func() (string, error) {
		token, err := os.ReadFile(given.TokenPath)
		if err != nil {
			return "", problem.Passing(v1alpha1.ReasonRelayAuthFailed, "the pod's token for the relay cannot be read: %w; if that lasts, delete the pod", err)
		}
		return strings.TrimSpace(string(token)), nil
	}
	if given.PlainText {
		return to, nil
	}
	to.tls = func(address string) (*tls.Config, error) {
		config, err := credentials.TLSFor(p, orDefault(own), address)
		if err != nil {
			return nil, err
		}
		if orDefault(own).ServerName == "" {
			config.ServerName = given.ServerName
		}
		if config.RootCAs == nil && given.Certificate != "" {
			config.RootCAs = x509.NewCertPool()
			config.RootCAs.AppendCertsFromPEM([]byte(given.Certificate))
		}
		return config, nil
	}
	return to, nil
}

func orDefault(spec *v1alpha1.TLS) *v1alpha1.TLS {
	if spec == nil {
		return &v1alpha1.TLS{}
	}
	return spec
}
