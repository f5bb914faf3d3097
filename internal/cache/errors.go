package cache

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// code is the first word of an error reply, or "" if err did not come from a server.
func code(err error) string {
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return ""
	}
	word, _, _ := strings.Cut(reply.Error(), " ")
	return word
}

func redirected(err error) bool {
	c := code(err)
	return c == "MOVED" || c == "ASK" || c == "TRYAGAIN"
}

// refused tells an answer about one command from a server that can do nothing just now.
func refused(err error) bool {
	switch code(err) {
	case "", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "NOAUTH", "NOREPLICAS", "READONLY", "WRONGPASS":
		return false
	}
	return !redirected(err)
}

// Discreet reduces the refusal of a user's key to its code, since the rest may quote the key.
func Discreet(refusal error) error {
	return fmt.Errorf("the target answered %s; check its maxmemory, and that its user may read, write and run scripts on the rule's keys", code(refusal))
}

// explain is for errors of commands on unstale's own keys: their text holds none of the user's.
func (t *Target) explain(address string, err error) *problem.Problem {
	if known, ok := errors.AsType[*problem.Problem](err); ok {
		return known
	}
	misconfigured := func(fix string) *problem.Problem {
		return problem.Stalled(v1alpha1.ReasonTargetMisconfigured, "Redis at %s: %w; %s", address, err, fix)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch text := err.Error(); {
	case code(err) == "NOAUTH", code(err) == "WRONGPASS", strings.HasPrefix(text, "ERR AUTH"):
		account, _ := credentials.AccountFor(t.store, t.connector.Spec.SecretRef, t.connector.Addresses...)
		return problem.Stalled(v1alpha1.ReasonTargetAuthFailed,
			"Redis at %s refused the login (%s); put the right user name and password in the Secret that target.redis.secretRef names.%s",
			address, code(err), account.Hint())
	case code(err) == "NOPERM", strings.Contains(text, "ACL failure"):
		return problem.Stalled(v1alpha1.ReasonTargetAuthFailed,
			"Redis at %s: %w; the user needs unstale's own keys and scripts: run ACL SETUSER <user> ~unstale:* +@read +@write +@scripting +@connection +time +info",
			address, err)
	case untrusted:
		return misconfigured("set target.redis.tls.ca to the authority that signed its certificate, and tls.serverName to a name in it")
	case strings.Contains(text, "cluster support disabled"):
		return misconfigured("set target.redis.mode to Standalone")
	case strings.Contains(text, "DB index is out of range"), strings.Contains(text, "SELECT is not allowed"):
		return misconfigured("set target.redis.database to a number that the server has")
	case strings.Contains(text, "Error compiling script"), strings.Contains(text, "unknown command"):
		return misconfigured("the target must be a data node of Redis 7 or later, or Valkey, with scripts enabled; check its version and target.redis.mode")
	case code(err) == "READONLY":
		return problem.Passing(v1alpha1.ReasonTargetUnreachable, "Redis at %s is a replica; unless a failover is under way, give the master's address", address)
	}
	return problem.Passing(v1alpha1.ReasonTargetUnreachable,
		"Redis at %s cannot be written to: %w; check that it runs, and the address and TLS settings under target.redis", address, err)
}
