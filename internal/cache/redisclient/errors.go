package redisclient

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// Grants are the ACL rules that a user needs for unstale's own keys, as ACL SETUSER takes them.
func (c *Connector) Grants() string {
	const always = "~unstale:* +@read +@write +@scripting +@connection +time +info"
	if c.Spec.Mode == v1alpha1.RedisCluster {
		return always + " +cluster|slots +cluster|nodes"
	}
	return always
}

// ACLRemedy says what to run, and where, for an error that is Denied.
func (c *Connector) ACLRemedy(err error) string {
	switch {
	case c.Spec.Mode == v1alpha1.RedisSentinel && strings.Contains(strings.ToLower(err.Error()), "'sentinel"):
		return "on each sentinel, run ACL SETUSER <user> " + sentinelGrants
	case c.Spec.Mode != v1alpha1.RedisStandalone:
		return "on each node, run ACL SETUSER <user> " + c.Grants()
	}
	return "run ACL SETUSER <user> " + c.Grants()
}

const sentinelGrants = "allchannels +@connection +subscribe +sentinel|get-master-addr-by-name +sentinel|sentinels"

// ScriptRemedy says what to do about a server whose kind keeps unstale's scripts from running. For other errors it is "".
func ScriptRemedy(err error) string {
	if _, ok := errors.AsType[unsupported](err); ok {
		return "use Redis 7 or later, or Valkey"
	}
	if strings.Contains(err.Error(), "should be passed using the KEYS array") {
		return "this proxy, like that of Alibaba Tair, refuses scripts that name their keys by Lua variables, as unstale's do; " +
			"set its script_check_enable to 0, or connect directly, in Cluster mode"
	}
	return ""
}

// Code is the first word of an error reply, or "" if err did not come from a server.
func Code(err error) string {
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return ""
	}
	word, _, _ := strings.Cut(reply.Error(), " ")
	return word
}

// Redirected says that the key is on another master of a cluster, or on its way there.
func Redirected(err error) bool {
	c := Code(err)
	return c == "MOVED" || c == "ASK" || c == "TRYAGAIN"
}

// Refused tells an answer about one command from a server that can do nothing just now.
func Refused(err error) bool {
	switch Code(err) {
	case "", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "NOAUTH", "NOREPLICAS", "READONLY", "WRONGPASS":
		return false
	}
	return !Redirected(err)
}

// LoginRefused says that the user name or the password is wrong, or missing.
func LoginRefused(err error) bool {
	return redis.IsAuthError(err) || strings.HasPrefix(err.Error(), "ERR AUTH")
}

// Denied says that the user's ACL forbids a command, also one within a script.
func Denied(err error) bool {
	return redis.IsPermissionError(err) || strings.Contains(err.Error(), "NOPERM ") || strings.Contains(err.Error(), "ACL failure")
}

// LoginHint names a likely slip in the account's Secret, such as a trailing newline, or is empty.
func (c *Connector) LoginHint() string {
	account, _ := credentials.AccountFor(c.store, c.Spec.SecretRef, c.Addresses...) // without an account there is no hint
	return account.Hint()
}

// CheckStandalone refuses a node of a cluster that the policy takes for a single master.
func CheckStandalone(ctx context.Context, master *redis.Client, address string) error {
	if master.InfoMap(ctx, "cluster").Item("Cluster", "cluster_enabled") != "1" {
		return nil
	}
	return problem.Stalled(v1alpha1.ReasonTargetMisconfigured, "Redis at %s is a node of a cluster; set target.redis.mode to Cluster", address)
}

// Explain adds the fix to an error of the target Redis. It quotes the error, so the command must not have named a user's key.
func (c *Connector) Explain(address string, err error) *problem.Problem {
	if known, ok := errors.AsType[*problem.Problem](err); ok {
		return known
	}
	misconfigured := func(fix string) *problem.Problem {
		return problem.Stalled(v1alpha1.ReasonTargetMisconfigured, "Redis at %s: %w; %s", address, err, fix)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch text := err.Error(); {
	case LoginRefused(err):
		return problem.Stalled(v1alpha1.ReasonTargetAuthFailed,
			"Redis at %s refused the login (%s); put the right user name and password in the Secret that target.redis.secretRef names.%s",
			address, Code(err), c.LoginHint())
	case Denied(err):
		return problem.Stalled(v1alpha1.ReasonTargetAuthFailed,
			"Redis at %s: %w; the user needs unstale's own keys and scripts: %s", address, err, c.ACLRemedy(err))
	case ScriptRemedy(err) != "":
		return misconfigured(ScriptRemedy(err))
	case untrusted:
		return misconfigured("set target.redis.tls.ca to the authority that signed its certificate, and tls.serverName to a name in it, or tls.verify to CA if it has none")
	case strings.Contains(text, "cluster support disabled"):
		return misconfigured("set target.redis.mode to Standalone")
	case strings.Contains(text, "DB index is out of range"), strings.Contains(text, "SELECT is not allowed"):
		return misconfigured("set target.redis.database to a number that the server has")
	case strings.Contains(text, "Error compiling script"), strings.Contains(text, "unknown command"):
		return misconfigured("the target must be a data node of Redis 7 or later, or Valkey, with scripts enabled; check its version and target.redis.mode")
	case Code(err) == "READONLY":
		return problem.Passing(v1alpha1.ReasonTargetUnreachable, "Redis at %s is a replica; unless a failover is under way, give the master's address", address)
	}
	return problem.Passing(v1alpha1.ReasonTargetUnreachable,
		"Redis at %s cannot be written to: %w; check that it runs, and the address and TLS settings under target.redis", address, err)
}
