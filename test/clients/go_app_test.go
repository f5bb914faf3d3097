//go:build clients

package clients_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/cacheaside"
)

// goApp has only the action get, and runs within the test.
func goApp(t testing.TB, s *shop, o options) *app {
	cache, err := cacheaside.New[string](s.redis, cacheaside.Options{
		StateID: stateID, Rule: "item", LeaseTTL: o.life(), MaxStaleness: o.bound, MaxUncachedLoads: o.loads,
	})
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.FormValue("key")
		version, err := cache.Get(r.Context(), name, func(ctx context.Context) (version string, err error) {
			err = s.db.QueryRowContext(ctx, "SELECT version FROM item WHERE id = ?", name[strings.LastIndex(name, ":")+1:]).Scan(&version)
			return version, errors.Join(err, callHook(r.FormValue("hook")))
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, version)
	}))
	t.Cleanup(server.Close)
	return &app{name: "Go", url: server.URL, prefix: keyPrefix, reads: []string{"get"}, logs: func() string { return "" }}
}

func callHook(url string) error {
	if url == "" {
		return nil
	}
	response, err := web.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
