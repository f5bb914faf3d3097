// Package policyfile loads a policy from a YAML file, and defaults and validates it as a cluster would. That links the code
// of the API server, which is why only the commands import this package.
package policyfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

// maxFileSize is the most bytes in a policy file.
const maxFileSize = 4 << 20

// Load reads a policy, with the Secrets and ConfigMaps that it names, from YAML documents. The marker of a first start
// is kept in stateFile, by default the file's path with ".state" added.
func Load(path, stateFile string) (*policy.Policy, error) {
	current, err := Watch(path, stateFile)
	if err != nil {
		return nil, err
	}
	return current()
}

// Watch is Load for a file that may be edited. current gives the same policy, or the same error, for as long as the spec stays the
// same. It is for one goroutine.
func Watch(path, stateFile string) (current func() (*policy.Policy, error), err error) {
	f, err := open(path, policyKind)
	if err != nil {
		return nil, err
	}
	var (
		admitted *documents
		p        *policy.Policy
		refusal  error
	)
	return func() (*policy.Policy, error) {
		content, err := f.reload()
		if err != nil {
			return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy, "%s: %w", path, err)
		}
		if content != admitted && (p == nil || !content.sameButForRequests(admitted)) {
			// Validation builds the CRD's schema and rules, which a worker does not need.
			defer debug.FreeOSMemory()
			beside := &pinned{file: f, seen: content, own: content}
			if p, refusal = admitPolicy(content.main.Object, policyKind, beside, cmp.Or(stateFile, path+".state")); refusal != nil {
				refusal = problem.Stalled(v1alpha1.ReasonInvalidPolicy, "%s: %w", path, refusal)
			}
		}
		admitted = content
		return p, refusal
	}, nil
}

func open(path string, k kind) (*file, error) {
	raw, err := readBounded(path)
	if err != nil {
		return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy, "reading the %s: %w", k.one, err)
	}
	content, err := parseDocuments(raw, k)
	if err != nil {
		return nil, problem.Stalled(v1alpha1.ReasonInvalidPolicy, "%s: %w", path, err)
	}
	info, err := os.Stat(path)
	return &file{path: path, kind: k, once: err != nil || !info.Mode().IsRegular(), raw: raw, content: content}, nil
}

// holder gives the documents that are beside a policy now.
type holder interface{ current() *documents }

// surroundings implements policy.Surroundings.
type surroundings struct {
	store
	startMarker
}

func (s surroundings) Requests() (map[string]string, error) { return s.current().requests(), nil }

func admitPolicy(given map[string]any, k kind, beside holder, stateFile string) (*policy.Policy, error) {
	p := &policy.Policy{CacheConsistencyPolicy: new(v1alpha1.CacheConsistencyPolicy)}
	if err := admit(given, k, p.CacheConsistencyPolicy); err != nil {
		return nil, err
	}
	p.Generation = max(p.Generation, 1)
	p.Surroundings = surroundings{newStore(beside, given), startMarker{path: stateFile, stateID: p.StateID(), policy: p.FullName()}}
	return p, nil
}

// file holds what a policy file holds now.
type file struct {
	path string
	kind kind
	// once is true of a pipe, which cannot be read again.
	once  bool
	mutex sync.Mutex
	raw   []byte
	// fault is why raw could not be parsed.
	fault   error
	content *documents
}

// current keeps the last good content while the file is away or half written.
func (f *file) current() *documents {
	content, _ := f.reload()
	return content
}

// reload is current, and also says why the content is not the file's.
func (f *file) reload() (*documents, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.once {
		return f.content, nil
	}
	// The bytes are compared, since two writes can share a size and a time.
	raw, err := readBounded(f.path)
	if err != nil || bytes.Equal(raw, f.raw) {
		return f.content, cmp.Or(err, f.fault)
	}
	content, err := parseDocuments(raw, f.kind)
	if err == nil && content.main.Object["spec"] == nil {
		err = fmt.Errorf("the %s has no spec", f.kind.one)
	}
	if f.raw, f.fault = raw, err; err == nil {
		keepMissing(content.Secrets, f.content.Secrets)
		keepMissing(content.ConfigMaps, f.content.ConfigMaps)
		f.content = content
	}
	return f.content, err
}

// keepMissing allows for a file that is cut short between documents, and so still parses.
func keepMissing(now, before map[string]map[string][]byte) {
	for name, data := range before {
		if len(now[name]) == 0 {
			now[name] = data
		}
	}
}

func readBounded(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readAll(path, f)
}

func readAll(path string, from io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(from, maxFileSize+1))
	if len(raw) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; %s", path, maxFileSize>>20, onlyThePolicy)
	}
	return raw, err
}
