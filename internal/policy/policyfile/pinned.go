package policyfile

import (
	"reflect"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
)

// pinned follows a file's Secrets and annotations only while the file has the spec of one policy. Those that are saved with another spec
// are meant for that spec: a new server's password must not reach the syncer that goes on with the old server.
type pinned struct {
	file  *file
	mutex sync.Mutex
	// own is the last content with the policy's spec, and seen the last that was looked at.
	own, seen *documents
}

func (p *pinned) current() *documents {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if content := p.file.current(); content != p.seen {
		if p.seen = content; content.sameButForRequests(p.own) || sameOnceDefaulted(content, p.own) {
			p.own = content
		}
	}
	return p.own
}

func sameOnceDefaulted(a, b *documents) bool {
	var first, second v1alpha1.CacheConsistencyPolicy
	return admit(a.main.Object, policyKind, &first) == nil && admit(b.main.Object, policyKind, &second) == nil &&
		first.Namespace == second.Namespace && first.Name == second.Name && reflect.DeepEqual(first.Spec, second.Spec)
}
