package credentials

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// AllowedAddressesKey is the key under which a Secret lists where it may be sent, as host:port between commas or spaces.
const AllowedAddressesKey = "allowedAddresses"

// secretFor reads a Secret that is about to be sent to the given addresses.
func secretFor(store Store, name string, addresses []string) (map[string][]byte, error) {
	data, err := store.Secret(name)
	if err != nil || !store.RestrictsSecrets() {
		return data, err
	}
	if len(addresses) == 0 {
		return nil, notListed(name, "the server's address")
	}
	for _, address := range addresses {
		if !lists(data, address) {
			return nil, notListed(name, address)
		}
	}
	return data, nil
}

func lists(data map[string][]byte, address string) bool {
	allowed := strings.Fields(strings.ReplaceAll(string(data[AllowedAddressesKey]), ",", " "))
	return slices.ContainsFunc(allowed, func(listed string) bool { return strings.EqualFold(listed, address) })
}

func notListed(name, what string) error {
	return problem.Stalled(v1alpha1.ReasonAddressNotAllowed,
		"on this cluster a Secret is sent only to the addresses that it lists, and Secret %q does not list %s; add it as host:port to the Secret's key %q",
		name, what, AllowedAddressesKey)
}
