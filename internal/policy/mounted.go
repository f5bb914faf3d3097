package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// The folders that the operator mounts in a worker's pod.
const (
	// AssignmentDir holds AssignmentFile, which never changes in the life of a pod.
	AssignmentDir = "assignment"
	// LiveDir is the policy's ConfigMap: a file for each request, named without the annotation's prefix, and StartedFile.
	LiveDir = "live"
	// SecretsDir and ConfigMapsDir hold a folder for each object that the spec refers to.
	SecretsDir    = "secrets"
	ConfigMapsDir = "configmaps"
)

const (
	// AssignmentFile holds an Assignment as JSON.
	AssignmentFile = "assignment.json"
	// StartedFile exists once a checkpoint has been written. No annotation's name starts with an underscore.
	StartedFile = "_started"
	// AssignmentVersion is the format of AssignmentFile and of the folders beside it.
	AssignmentVersion = 1
	// kubeletPrefix starts the names with which the kubelet swaps a volume's content in one step.
	kubeletPrefix = ".."
)

// Assignment is what the operator gives a pod to do.
type Assignment struct {
	Version int                              `json:"version"`
	Policy  *v1alpha1.CacheConsistencyPolicy `json:"policy"`
	// RestrictSecrets is the platform's choice. It stands beside the policy, where the policy's author cannot reach it.
	RestrictSecrets bool `json:"restrictSecrets,omitempty"`
	// Relay is set for a policy whose SharedSource the operator runs.
	Relay *RelayRoute `json:"relay,omitempty"`
}

// LoadMounted reads the policy from the folders that the operator mounts under dir.
func LoadMounted(dir string) (*Policy, error) {
	path := filepath.Join(dir, AssignmentDir, AssignmentFile)
	var assignment Assignment
	if err := readJSON(path, &assignment); err != nil {
		return nil, fmt.Errorf("%w; this command is for the operator's pods, elsewhere use unstale run -f FILE", err)
	}
	if assignment.Version != AssignmentVersion || assignment.Policy == nil {
		return nil, fmt.Errorf("%s holds no policy of format %d (its format is %d); give workers the operator's own image",
			path, AssignmentVersion, assignment.Version)
	}
	if assignment.Relay != nil {
		assignment.Relay.TokenPath = filepath.Join(dir, TokenDir, TokenFile)
	}
	return &Policy{
		Relay:                  assignment.Relay,
		CacheConsistencyPolicy: assignment.Policy,
		Surroundings:           &mounts{dir: dir, namespace: assignment.Policy.Namespace, restricted: assignment.RestrictSecrets},
	}, nil
}

type mounts struct {
	dir        string
	namespace  string
	restricted bool
	// started bridges the time until the operator has seen the checkpoint and written StartedFile.
	started    atomic.Bool
	hadLiveDir atomic.Bool
}

func (m *mounts) Secret(name string) (map[string][]byte, error) {
	return m.object(SecretsDir, name, "Secret", "secret generic")
}

func (m *mounts) ConfigMap(name string) (map[string][]byte, error) {
	return m.object(ConfigMapsDir, name, "ConfigMap", "configmap")
}

func (m *mounts) RestrictsSecrets() bool { return m.restricted }

func (m *mounts) object(folder, name, kind, kubectlKind string) (map[string][]byte, error) {
	data, err := readVolume(filepath.Join(m.dir, folder, name))
	if err != nil {
		return nil, problem.Passing(v1alpha1.ReasonSecretInvalid, "read %s %q: %w", kind, name, err)
	}
	// The kubelet mounts an optional object that does not exist as an empty folder.
	if len(data) == 0 {
		return nil, problem.Stalled(v1alpha1.ReasonSecretMissing,
			"%s %q is missing or empty; create it with kubectl -n %s create %s %s --from-file=KEY=FILE", kind, name, m.namespace, kubectlKind, name)
	}
	return data, nil
}

// Requests fails unless it can read them all: one that seems to be removed is carried out again when it is back.
func (m *mounts) Requests() (map[string]string, error) {
	dir := filepath.Join(m.dir, LiveDir)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) && !m.hadLiveDir.Load() {
		return map[string]string{}, nil
	}
	m.hadLiveDir.Store(true)
	requests := map[string]string{}
	for _, entry := range entries {
		if name := entry.Name(); err == nil && name != StartedFile && !strings.HasPrefix(name, kubeletPrefix) {
			var value []byte
			value, err = os.ReadFile(filepath.Join(dir, name))
			requests[v1alpha1.AnnotationPrefix+name] = string(value)
		}
	}
	if err != nil {
		return nil, problem.Passing(v1alpha1.ReasonStateUnreadable, "the policy's annotations cannot be read: %w; if that lasts, delete the pod", err)
	}
	return requests, nil
}

func (m *mounts) Started() (bool, error) {
	if m.started.Load() {
		return true, nil
	}
	_, err := os.Stat(filepath.Join(m.dir, LiveDir, StartedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (m *mounts) MarkStarted() error {
	m.started.Store(true)
	return nil
}

// readVolume returns the keys of a mounted Secret or ConfigMap. A folder that does not exist has none.
func readVolume(dir string) (map[string][]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data := map[string][]byte{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), kubeletPrefix) {
			continue
		}
		value, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) { // a key that is being removed
			continue
		}
		if err != nil {
			return nil, err
		}
		data[entry.Name()] = value
	}
	return data, nil
}
