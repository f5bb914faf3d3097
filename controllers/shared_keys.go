package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

const (
	keysPath     = "/openid/v1/jwks"
	keysInterval = time.Minute
	keysTimeout  = 5 * time.Second
	maxKeysBytes = 100 << 10
)

// signingKeys are the public keys of the cluster's service-account tokens. With them a relay verifies its members without a
// token or any right of its own.
type signingKeys struct {
	server rest.Interface

	mu   sync.Mutex
	due  time.Time
	good json.RawMessage
	err  error
}

// get returns the keys as they were last read well: by this process, or else by the one that left stored. Without any it gives nil.
func (k *signingKeys) get(ctx context.Context, stored json.RawMessage) (json.RawMessage, *problem.Problem) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Now().After(k.due) {
		var keys json.RawMessage
		if keys, k.err = k.fetch(ctx); k.err == nil {
			k.good, k.due = keys, time.Now().Add(keysInterval)
		} else {
			k.due = time.Now().Add(refusalRetry)
		}
	}
	if k.err == nil {
		return k.good, nil
	}
	keys, consequence := k.good, "the relay keeps the earlier ones, and refuses tokens that a newer key has signed"
	if keys == nil && isKeySet(stored) {
		keys = stored
	}
	if keys == nil {
		consequence = "the relay can admit no namespace"
	}
	return keys, problem.Stalled(v1alpha1.ReasonSigningKeysMissing,
		"the keys that sign the cluster's tokens cannot be read from %s (%w), so %s; bind the ClusterRole system:service-account-issuer-discovery "+
			"to the operator, and check that the API server's --service-account-issuer is an https URL", keysPath, k.err, consequence)
}

func (k *signingKeys) fetch(ctx context.Context) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, keysTimeout)
	defer cancel()
	keys, err := k.server.Get().AbsPath(keysPath).SetHeader("Accept", "application/jwk-set+json, */*").DoRaw(ctx)
	if err == nil && !isKeySet(keys) {
		err = fmt.Errorf("its %d bytes are not a set of keys within %d KiB", len(keys), maxKeysBytes>>10)
	}
	return keys, err
}

func isKeySet(text []byte) bool {
	var set struct{ Keys []json.RawMessage }
	return len(text) <= maxKeysBytes && json.Unmarshal(text, &set) == nil && len(set.Keys) > 0
}
