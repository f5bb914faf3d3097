// Package credentials turns the Secrets that a policy names into addresses, accounts and TLS settings.
package credentials

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// Store gives the current content of Secrets and ConfigMaps. A missing one is a problem that says how to supply it.
type Store interface {
	Secret(name string) (map[string][]byte, error)
	ConfigMap(name string) (map[string][]byte, error)
	// RestrictsSecrets says that a Secret may be sent only to the addresses under its AllowedAddressesKey.
	RestrictsSecrets() bool
}

// Account is a user name and a password. Username is empty where the Secret has none.
type Account struct {
	Username string
	Password string
}

// Hint names a likely cause for a refused account, or is empty. It is a sentence with a leading space.
func (a Account) Hint() string {
	if strings.TrimRight(a.Password, "\r\n") != a.Password {
		return " The password ends in a trailing newline; write the Secret again with printf or echo -n."
	}
	if strings.TrimRight(a.Username, "\r\n") != a.Username {
		return " The user name ends in a trailing newline; write the Secret again with printf or echo -n."
	}
	return ""
}

// AccountFor reads the account that may be sent to the given addresses. Call it for every new connection, so that a
// rotated password is used. A nil ref is the empty account.
func AccountFor(store Store, ref *v1alpha1.SecretRef, addresses ...string) (Account, error) {
	if ref == nil {
		return Account{}, nil
	}
	data, err := secretFor(store, ref.Name, addresses)
	if err != nil {
		return Account{}, err
	}
	password, err := required(data, "Secret", ref.Name, cmp.Or(ref.PasswordKey, "password"), "secretRef.passwordKey")
	if err != nil && !holdsOnlyAnAddress(data, ref) {
		return Account{}, err
	}
	username := data["username"]
	if ref.UsernameKey != "" {
		if username, err = required(data, "Secret", ref.Name, ref.UsernameKey, "secretRef.usernameKey"); err != nil {
			return Account{}, err
		}
	}
	return Account{Username: cmp.Or(ref.Username, string(username)), Password: string(password)}, nil
}

// holdsOnlyAnAddress is true of a Secret for a server that asks for no password. Any key but these may be a password under
// another name, which deserves the message that lists the keys.
func holdsOnlyAnAddress(data map[string][]byte, ref *v1alpha1.SecretRef) bool {
	hostKey := cmp.Or(ref.HostKey, "host")
	for key := range data {
		if key != hostKey && key != cmp.Or(ref.PortKey, "port") && key != AllowedAddressesKey {
			return false
		}
	}
	return ref.PasswordKey == "" && len(data[hostKey]) > 0
}

// Address returns host:port: the given address, or else the one in the Secret.
func Address(store Store, given string, ref *v1alpha1.SecretRef, usualPort string) (string, error) {
	if given != "" || ref == nil {
		return withPort(given, usualPort), nil
	}
	data, err := store.Secret(ref.Name)
	if err != nil {
		return "", err
	}
	host, err := required(data, "Secret", ref.Name, cmp.Or(ref.HostKey, "host"), "an address in the policy, or secretRef.hostKey")
	if err != nil {
		return "", err
	}
	port := data["port"]
	if ref.PortKey != "" {
		if port, err = required(data, "Secret", ref.Name, ref.PortKey, "secretRef.portKey"); err != nil {
			return "", err
		}
	}
	address := withPort(strings.TrimSpace(string(host)), cmp.Or(strings.TrimSpace(string(port)), usualPort))
	// The policy chooses the key, and could pass a password off as a host to read it in an error.
	if store.RestrictsSecrets() && !lists(data, address) {
		return "", notListed(ref.Name, "the address that it holds")
	}
	// The address appears in status, so a URL with a password in it must not pass for one.
	if strings.ContainsAny(address, "/@") {
		return "", problem.Stalled(v1alpha1.ReasonSecretInvalid,
			"Secret %q holds a URL where a host or host:port is needed; set secretRef.hostKey to another key, or give an address in the policy", ref.Name)
	}
	return address, nil
}

// HoldsAddress says whether a Secret is meant to give the address. One that cannot be read fails later, for its password.
func HoldsAddress(store Store, ref *v1alpha1.SecretRef) bool {
	data, _ := store.Secret(ref.Name)
	return ref.HostKey != "" || len(data["host"]) > 0
}

// WithPorts gives each address as host:port.
func WithPorts(addresses []string, usualPort string) (full []string) {
	for _, address := range addresses {
		full = append(full, withPort(address, usualPort))
	}
	return full
}

func withPort(host, port string) string {
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), port)
}

func required(data map[string][]byte, kind, name, key, field string) ([]byte, error) {
	value, ok := data[key]
	if !ok {
		return nil, problem.Stalled(v1alpha1.ReasonSecretInvalid, "%s %q has no key %q, only %q; add it, or set %s",
			kind, name, key, slices.Sorted(maps.Keys(data)), field)
	}
	return value, nil
}
