package policyfile

import (
	"runtime/debug"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

// LoadShared reads a SharedSource, with the Secrets and ConfigMaps that it names, from YAML documents.
func LoadShared(path string) (*policy.Shared, error) {
	defer debug.FreeOSMemory()

	f, err := open(path, sharedKind)
	if err != nil {
		return nil, err
	}
	grants := &grantsInFile{file: f}
	source, err := grants.current()
	if err != nil {
		return nil, err
	}
	return &policy.Shared{SharedSource: source, Store: newStore(f, f.content.main.Object), Access: func() (policy.Access, error) {
		now, err := grants.current()
		if err != nil {
			return policy.Access{}, err
		}
		return policy.Access{Generation: now.Generation, Grants: now.Spec.Grants}, nil
	}}, nil
}

// grantsInFile validates the SharedSource again whenever the file has changed.
type grantsInFile struct {
	file *file

	mu      sync.Mutex
	content *documents
	source  *v1alpha1.SharedSource
	err     error
}

// current fails while the file is broken, since whoever has taken a grant out must learn that the edit has no effect.
func (g *grantsInFile) current() (*v1alpha1.SharedSource, error) {
	content, err := g.file.reload()
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil && content != g.content {
		g.content, g.source = content, new(v1alpha1.SharedSource)
		g.err = admit(content.main.Object, sharedKind, g.source)
		g.source.Generation = max(g.source.Generation, 1)
	}
	if err == nil {
		err = g.err
	}
	if err != nil {
		return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy, "%s: %w", g.file.path, err)
	}
	return g.source, nil
}
