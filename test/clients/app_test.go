//go:build clients

package clients_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

// app is a running application. It answers GET /ACTION?key=KEY.
//
// An action that reads gives the version of the row whose ID ends the key. On a miss it selects the version, and then calls the URL
// in the parameter hook, which is how a test sees a load, holds it up or fails it. With the parameter transaction, the action runs
// in one that is "repeatable" or "committed", or that sets the version to 999 and ends in a "rollback" or goes back to a "savepoint".
// The action put writes 777 with no miss before it, and fills gives the count of the outcome in key.
type app struct {
	name, url string
	// prefix is what the application does not add to a key itself.
	prefix string
	// reads are the actions that fill under a lease, and evictions those that remove a key.
	reads, evictions []string
	// openEnded are the reads whose end the client cannot see, unless they store.
	openEnded []string
	// logs is what the application has printed.
	logs func() string
}

// options configure an application. The zero value has unstale's client, with no bound.
type options struct {
	stock           bool
	bound           time.Duration
	loads           int
	leaseTTL        time.Duration
	fillAfterCommit bool
	// digits stores a version so that all languages can read it.
	digits bool
	// springCache is shop.cache.
	springCache string
}

// life is that of a lease. It is long by default, so that a fill is never refused for a slow machine.
func (o options) life() time.Duration { return cmp.Or(o.leaseTTL, 2*testbed.Patience) }

// starter starts one kind of application.
type starter func(testing.TB, *shop, options) *app

func startAll(t testing.TB, s *shop, o options, starters ...starter) (apps []*app) {
	for _, start := range starters {
		apps = append(apps, start(t, s, o))
	}
	return apps
}

var web = http.Client{Timeout: testbed.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// try takes further parameters as names and values in turn.
func (a *app) try(action string, k key, parameters ...string) (string, error) {
	query := url.Values{"key": {a.prefix + string(k)}}
	for i := 0; i < len(parameters); i += 2 {
		query.Set(parameters[i], parameters[i+1])
	}
	response, err := web.Get(a.url + "/" + action + "?" + query.Encode())
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered /%s with %s: %.3000s", a.name, action, response.Status, body)
	}
	return string(body), err
}

func (a *app) ping() error {
	response, err := web.Get(a.url + "/ping?key=")
	if err == nil {
		response.Body.Close()
	}
	return err
}

func (a *app) do(t testing.TB, action string, k key, parameters ...string) string {
	t.Helper()
	answer, err := a.try(action, k, parameters...)
	require.NoError(t, err)
	return answer
}

func (a *app) fills(t testing.TB, outcome string) int {
	t.Helper()
	count, err := strconv.Atoi(a.do(t, "fills", "", "key", outcome))
	require.NoError(t, err)
	return count
}

// hooks holds a func() error for each read that is under way.
var hooks sync.Map

var hookURL = sync.OnceValue(func() string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook, found := hooks.Load(r.URL.Path); !found || hook.(func() error)() != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})).URL
})

// read calls loading, on another goroutine, if the application has selected the row. An error from loading fails the load.
func (a *app) read(action string, k key, loading func() error, parameters ...string) (string, error) {
	path := "/" + rand.Text()
	hooks.Store(path, loading)
	defer hooks.Delete(path)
	return a.try(action, k, append(parameters, "hook", hookURL()+path)...)
}

// hits says whether a read was answered from the cache.
func (a *app) hits(action string, k key) bool {
	loads := make(chan struct{}, 1)
	_, err := a.read(action, k, func() error { loads <- struct{}{}; return nil })
	return err == nil && len(loads) == 0
}

// stall begins a read that has selected the row when stall returns, and goes on when finish is called.
func (a *app) stall(t testing.TB, action string, k key, parameters ...string) (finish func() string) {
	t.Helper()
	selected, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	var version string
	go func() {
		var err error
		version, err = a.read(action, k, func() error {
			close(selected)
			select {
			case <-resume:
			case <-t.Context().Done():
			}
			return nil
		}, parameters...)
		done <- err
	}()
	select {
	case <-selected:
	case err := <-done:
		require.NoError(t, err)
		t.Fatalf("%s answered /%s for %s without loading", a.name, action, k)
	}
	return func() string {
		t.Helper()
		close(resume)
		require.NoError(t, <-done)
		return version
	}
}

// each runs a subtest for each application.
func each(t *testing.T, apps []*app, test func(*testing.T, *app)) {
	for _, a := range apps {
		t.Run(a.name, func(t *testing.T) {
			t.Cleanup(func() {
				if logs := a.logs(); t.Failed() {
					t.Log(logs[max(0, len(logs)-4000):])
				}
			})
			test(t, a)
		})
	}
}
