// Package redisclient connects to a Redis that a policy describes.
package redisclient

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// Timeout bounds one dial or one round trip, so that a frozen server is noticed.
const Timeout = 2 * time.Second

const poolSize = 8

// Connector makes clients for one Redis. Passwords and certificates are read again for every new connection.
type Connector struct {
	Spec      v1alpha1.Redis
	Addresses []string
	// Dial opens every connection. It is TCP, with the policy's TLS, unless a simulation has replaced it.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	store credentials.Store
}

// NewConnector resolves the addresses and checks that the Secrets are usable. It dials nothing.
func NewConnector(spec v1alpha1.Redis, store credentials.Store) (*Connector, error) {
	c := &Connector{Spec: spec, store: store}
	c.Dial = c.dial
	given, usualPort := spec.Addresses, "6379"
	if len(given) == 0 {
		given = []string{""}
	}
	if spec.Mode == v1alpha1.RedisSentinel {
		usualPort = "26379"
	}
	for _, address := range given {
		address, err := credentials.Address(store, address, spec.SecretRef, usualPort)
		if err != nil {
			return nil, err
		}
		c.Addresses = append(c.Addresses, address)
	}
	if _, _, err := c.account(context.Background()); err != nil {
		return nil, err
	}
	_, err := credentials.TLSFor(store, spec.TLS, c.Addresses[0], c.Addresses...)
	return c, err
}

// Client returns a client that finds the right server for each key. It never repeats a command that may have run.
func (c *Connector) Client() (redis.UniversalClient, error) {
	if c.Spec.Mode == v1alpha1.RedisCluster {
		options := c.options(c.Addresses).Cluster()
		options.ClusterStateReloadInterval = 5 * time.Second
		return redis.NewClusterClient(options), nil
	}
	return c.Master()
}

// Master returns a client for the one master of a Standalone or Sentinel Redis.
func (c *Connector) Master() (*redis.Client, error) {
	if c.Spec.Mode != v1alpha1.RedisSentinel {
		return c.Node(c.Addresses[0]), nil
	}
	username, password, err := c.sentinelAccount(context.Background())
	if err != nil {
		return nil, err
	}
	options := c.options(c.Addresses)
	options.MasterName = c.Spec.Sentinel.MasterName
	options.SentinelUsername, options.SentinelPassword = username, password
	return redis.NewFailoverClient(options.Failover()), nil
}

// Node returns a client for exactly one server.
func (c *Connector) Node(address string) *redis.Client {
	return redis.NewClient(c.options([]string{address}).Simple())
}

func (c *Connector) options(addresses []string) *redis.UniversalOptions {
	return &redis.UniversalOptions{
		Addrs:                      addresses,
		DB:                         int(c.Spec.Database),
		Dialer:                     c.Dial,
		CredentialsProviderContext: c.account,
		Protocol:                   2,
		DisableIdentity:            true,
		MaxRetries:                 -1,
		DialerRetries:              1,
		DialTimeout:                Timeout,
		ReadTimeout:                Timeout,
		WriteTimeout:               Timeout,
		ContextTimeoutEnabled:      true,
		PoolSize:                   poolSize,
		MaintNotificationsConfig:   &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

func (c *Connector) account(context.Context) (username, password string, err error) {
	account, err := credentials.AccountFor(c.store, c.Spec.SecretRef, c.Addresses...)
	return account.Username, account.Password, err
}

func (c *Connector) sentinelAccount(context.Context) (username, password string, err error) {
	account, err := credentials.AccountFor(c.store, c.Spec.Sentinel.SecretRef, c.Addresses...)
	return account.Username, account.Password, err
}

func (c *Connector) dial(ctx context.Context, network, address string) (net.Conn, error) {
	config, err := credentials.TLSFor(c.store, c.Spec.TLS, address, c.Addresses...)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: Timeout}
	if config == nil {
		return dialer.DialContext(ctx, network, address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
}
