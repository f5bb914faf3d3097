package credentials

import (
	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

// Memory is a Store whose objects were read from a policy file.
type Memory struct {
	Secrets    map[string]map[string][]byte
	ConfigMaps map[string]map[string][]byte
}

// Secret returns a Secret's data.
func (m Memory) Secret(name string) (map[string][]byte, error) {
	return find(m.Secrets, "Secret", name)
}

// ConfigMap returns a ConfigMap's data.
func (m Memory) ConfigMap(name string) (map[string][]byte, error) {
	return find(m.ConfigMaps, "ConfigMap", name)
}

// RestrictsSecrets is false: whoever wrote the policy file holds its Secrets too.
func (Memory) RestrictsSecrets() bool { return false }

func find(objects map[string]map[string][]byte, kind, name string) (map[string][]byte, error) {
	data, ok := objects[name]
	if !ok {
		return nil, problem.Stalled(v1alpha1.ReasonSecretMissing, "%s %q is missing; add it to the policy file as another YAML document", kind, name)
	}
	return data, nil
}
