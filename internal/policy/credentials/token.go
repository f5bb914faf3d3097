package credentials

import (
	"regexp"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

var goodToken = regexp.MustCompile(`^[!-~]{16,1000}$`)

// TokenFor reads a relay's static token that may be sent to the given addresses.
func TokenFor(store Store, ref *v1alpha1.TokenRef, addresses []string) (string, error) {
	if _, err := secretFor(store, ref.Name, addresses); err != nil {
		return "", err
	}
	return Token(store, ref)
}

// Token reads a static token that is only compared, and sent nowhere.
func Token(store Store, ref *v1alpha1.TokenRef) (string, error) {
	data, err := store.Secret(ref.Name)
	if err != nil {
		return "", err
	}
	value, err := required(data, "Secret", ref.Name, ref.Key, "tokenSecretRef.key")
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(value))
	if !goodToken.MatchString(token) {
		return "", problem.Stalled(v1alpha1.ReasonSecretInvalid,
			"key %q of Secret %q needs a token of 16 to 1000 ASCII characters without spaces; make one with openssl rand -hex 24", ref.Key, ref.Name)
	}
	return token, nil
}
