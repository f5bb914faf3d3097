package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// RelayPort is where members reach a relay.
	RelayPort = 8443
	// AccessFile holds an Access as JSON, in a relay's LiveDir.
	AccessFile = "access.json"
	// TokenDir holds TokenFile.
	TokenDir = "relay"
	// TokenFile has the token with which a member proves its namespace.
	TokenFile = "token"
)

// Shared is a defaulted, valid SharedSource, as a relay runs it. Of its spec, only the grants change in the life of the process.
type Shared struct {
	*v1alpha1.SharedSource
	credentials.Store

	// Access gives the grants as they are now.
	Access func() (Access, error)
}

// Access is who may have which changes.
type Access struct {
	// Generation is that of the SharedSource which the grants come from.
	Generation int64 `json:"generation"`
	// Grants have the namespaces of their selectors among their Namespaces.
	Grants []v1alpha1.Grant `json:"grants"`
	// Keys are those with which the cluster signs the tokens of service accounts, as a JSON Web Key Set. Without a cluster there are none.
	Keys json.RawMessage `json:"keys,omitempty"`
}

// RelayAssignment is the AssignmentFile of a relay's pod.
type RelayAssignment struct {
	Version int `json:"version"`
	// Source has no grants, so that editing them replaces no pod.
	Source          *v1alpha1.SharedSource `json:"source"`
	RestrictSecrets bool                   `json:"restrictSecrets,omitempty"`
}

// RelayRoute is how the operator tells a member of its relay.
type RelayRoute struct {
	// Address is that of the relay's Service. Each new connection may lead to another of its pods.
	Address string `json:"address"`
	// ServerName is the Service's name in DNS, which the relay's certificate must carry.
	ServerName string `json:"serverName,omitempty"`
	// Certificate is the relay's own, as PEM, if the operator made it.
	Certificate string `json:"certificate,omitempty"`
	PlainText   bool   `json:"plainText,omitempty"`
	// TokenPath is filled in by LoadMounted.
	TokenPath string `json:"-"`
}

// Audience is that of the tokens for one SharedSource. The API server and other relays refuse such a token.
func Audience(namespace, name string) string {
	return "unstale.dev/sharedsources/" + namespace + "/" + name
}

// LoadMountedShared reads the SharedSource from the folders that the operator mounts under dir.
func LoadMountedShared(dir string) (*Shared, error) {
	var assignment RelayAssignment
	path := filepath.Join(dir, AssignmentDir, AssignmentFile)
	if err := readJSON(path, &assignment); err != nil {
		return nil, fmt.Errorf("%w; outside the operator's pods, use unstale relay -f FILE", err)
	}
	if assignment.Version != AssignmentVersion || assignment.Source == nil {
		return nil, fmt.Errorf("%s holds no SharedSource of format %d (its format is %d); give the relay the operator's own image",
			path, AssignmentVersion, assignment.Version)
	}
	return &Shared{
		SharedSource: assignment.Source,
		Store:        &mounts{dir: dir, namespace: assignment.Source.Namespace, restricted: assignment.RestrictSecrets},
		Access: func() (access Access, err error) {
			if err := readJSON(filepath.Join(dir, LiveDir, AccessFile), &access); err != nil {
				return Access{}, problem.Passing(v1alpha1.ReasonStateUnreadable, "the grants cannot be read: %w; if that lasts, delete the pod", err)
			}
			return access, nil
		},
	}, nil
}

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}
