package relay

import (
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// maxCalls bounds the open streams and questions, and with them the relay's memory. One tenant gets only some of them.
	maxCalls          = 2048
	maxCallsPerTenant = 512
	// questionsAtOnce is how many of a tenant's quick questions reach the server together, so that it cannot crowd out the others'.
	questionsAtOnce = 2
)

// tenants counts the open calls. The zero value is ready for use.
type tenants struct {
	mu     sync.Mutex
	calls  int
	byName map[string]*calls
}

// calls are those of one tenant.
type calls struct {
	open int
	// asking is a semaphore.
	asking chan struct{}
}

func (t *tenants) enter(who tenant) (asking chan struct{}, leave func(), refusal *problem.Problem) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.byName[who.name]
	if own == nil {
		own = &calls{asking: make(chan struct{}, questionsAtOnce)}
	}
	if t.calls == maxCalls || own.open == maxCallsPerTenant {
		return nil, nil, problem.Passing(v1alpha1.ReasonLimitExceeded, "the relay takes %d streams and questions at once, and %d of one tenant; "+
			"merge policies, or ask the platform team for a second SharedSource", maxCalls, maxCallsPerTenant)
	}
	if t.byName == nil {
		t.byName = map[string]*calls{}
	}
	t.calls, own.open, t.byName[who.name] = t.calls+1, own.open+1, own
	return own.asking, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.calls, own.open = t.calls-1, own.open-1; own.open == 0 {
			delete(t.byName, who.name)
		}
	}, nil
}
