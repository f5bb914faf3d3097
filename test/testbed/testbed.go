// Package testbed starts real servers for tests, benchmarks and the demo. They listen on loopback only, and die with the
// process that started them. hack/tools.sh installs their programs.
package testbed

import (
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because a loaded machine must not fail a test.
const Patience = 90 * time.Second

// T is the part of testing.TB that the testbed needs, so that a program can use it too.
type T interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	FailNow()
	Failed() bool
	Name() string
}

// Main is for TestMain: it runs the tests, then stops the shared servers.
func Main(m *testing.M) { exit(m.Run()) }

func exit(code int) {
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
	os.Exit(code)
}

// Eventually waits until done is true, and fails the test if it never is.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	eventuallyWithin(t, Patience, what, done)
}

func eventuallyWithin(t T, limit time.Duration, what string, done func() bool) {
	t.Helper()
	if !poll(limit, done) {
		t.Fatalf("gave up after %s waiting for: %s", limit, what)
	}
}

func poll(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for !done() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(20 * time.Millisecond)
	}
	return true
}

var shared = struct {
	sync.Mutex
	byName   map[string]*sharedThing
	cleanups []func()
}{byName: map[string]*sharedThing{}}

// sharedThing has a lock of its own, since making one thing may need another.
type sharedThing struct {
	sync.Mutex
	thing any
}

// share makes a thing once for the whole test binary.
func share[Thing any](t T, name string, create func(T) Thing) Thing {
	t.Helper()
	shared.Lock()
	if shared.byName[name] == nil {
		shared.byName[name] = new(sharedThing)
	}
	s := shared.byName[name]
	shared.Unlock()
	s.Lock()
	defer s.Unlock()
	if s.thing == nil {
		s.thing = create(outliving{t})
	}
	return s.thing.(Thing)
}

// outliving fails the test that it wraps, but leaves its cleanups to Main.
type outliving struct{ T }

func (outliving) Cleanup(cleanup func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.cleanups = append(shared.cleanups, cleanup)
}

// Failed is false because a cleanup must not log to a test that has ended.
func (outliving) Failed() bool { return false }
