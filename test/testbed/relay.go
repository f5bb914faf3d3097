package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// SharedSource is what its relays run. A test may edit Spec and Secrets, and then calls Rewrite.
type SharedSource struct {
	Name    string
	Spec    v1alpha1.SharedSourceSpec
	Secrets credentials.Memory
	Relays  []*Relay
	// Binary is the program that the relays run.
	Binary string

	authority []byte
}

// Relay is the real program under "unstale relay".
type Relay struct {
	*Process
	// Address is for members.
	Address string

	status *Unstale
}

// NewSharedSource has TLS, the account in Secrets, no grants and no relay yet.
func NewSharedSource(t T, name, mysqlAddress string) *SharedSource {
	t.Helper()
	s := &SharedSource{Name: strings.ReplaceAll(name, "_", "-"), Secrets: Secrets(), Binary: Binary(t)}
	s.Spec.MySQL = v1alpha1.SharedMySQL{Address: mysqlAddress, SecretRef: v1alpha1.SecretRef{Name: "mysql"}}
	s.Spec.CertSecretRef = &v1alpha1.ObjectRef{Name: "relay"}
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return content
	}
	certificates := share(t, "relay certificates", NewCertificates)
	s.Secrets.Secrets["relay"] = map[string][]byte{"tls.crt": read(certificates.ServerCert), "tls.key": read(certificates.ServerKey)}
	s.authority = read(certificates.CA)
	return s
}

// Token is the static token of a tenant.
func Token(tenant string) string { return "the-token-of-tenant-" + tenant }

// Grant gives databases to the holder of a tenant's Token.
func (s *SharedSource) Grant(tenant string, databases ...string) {
	s.Secrets.Secrets[tenant] = map[string][]byte{"token": []byte(Token(tenant))}
	s.Spec.Grants = append(s.Spec.Grants, v1alpha1.Grant{Databases: databases, TokenSecretRef: &v1alpha1.TokenRef{Name: tenant}})
}

// Join makes a policy a member, through the relays that have been started.
func (s *SharedSource) Join(tenant string, spec *v1alpha1.PolicySpec, secrets credentials.Memory) {
	secrets.Secrets["relay"] = map[string][]byte{"token": []byte(Token(tenant)), "ca.crt": s.authority}
	shared := &v1alpha1.Shared{Name: s.Name, TokenSecretRef: &v1alpha1.TokenRef{Name: "relay", Key: "token"}, PlainText: s.Spec.PlainText}
	if !shared.PlainText {
		shared.TLS = &v1alpha1.TLS{CA: &v1alpha1.CA{SecretRef: &v1alpha1.ObjectRef{Name: "relay"}, Key: "ca.crt"}}
	}
	for _, relay := range s.Relays {
		shared.Addresses = append(shared.Addresses, relay.Address)
	}
	spec.Source.Shared = shared
}

// StartRelay returns once the new relay leads or stands by.
func (s *SharedSource) StartRelay(t T) *Relay {
	t.Helper()
	r := s.LaunchRelay(t)
	r.Await(t, "the relay leads or stands by", func(status v1alpha1.SharedSourceStatus) bool {
		return slices.Contains([]string{v1alpha1.ReasonStreaming, v1alpha1.ReasonStandby}, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Reason)
	})
	return r
}

// LaunchRelay returns once /status answers, ready or not.
func (s *SharedSource) LaunchRelay(t T) *Relay {
	t.Helper()
	r := &Relay{Address: FreeAddress(t), status: &Unstale{Address: FreeAddress(t)}}
	r.Process = newProcess(t, s.Binary, func(context.Context) error {
		_, err := r.TryStatus()
		return err
	})
	failOnDataRace(t, r.Process)
	r.Args = []string{"relay", "-f", r.Write(t, "shared.yaml", s.YAML(t)), "--serve", r.Address, "--listen", r.status.Address}
	r.Start(t)
	s.Relays = append(s.Relays, r)
	return r
}

// YAML is the text of a relay's file.
func (s *SharedSource) YAML(t T) string {
	t.Helper()
	return documentsYAML(t, v1alpha1.SharedSourceKind, metav1.ObjectMeta{Name: s.Name}, s.Spec, s.Secrets)
}

// Rewrite replaces the file of each relay.
func (s *SharedSource) Rewrite(t T) {
	t.Helper()
	for _, relay := range s.Relays {
		relay.Write(t, "shared.yaml", s.YAML(t))
	}
}

// Leader waits until a relay that is awake leads.
func (s *SharedSource) Leader(t T) (leader *Relay) {
	t.Helper()
	Eventually(t, "a relay leads", func() bool {
		return slices.ContainsFunc(s.Relays, func(r *Relay) bool {
			leader = r
			return r.Leads()
		})
	})
	return leader
}

// Leads is false for a relay that is down or frozen.
func (r *Relay) Leads() bool {
	if !r.Awake() {
		return false
	}
	status, _ := r.TryStatus()
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}

// TryStatus returns what /status says.
func (r *Relay) TryStatus() (status v1alpha1.SharedSourceStatus, err error) {
	_, body, err := r.status.get("/status")
	if err == nil {
		err = json.Unmarshal(body, &status)
	}
	return status, err
}

// Get returns the status code and the body of a path, such as /metrics.
func (r *Relay) Get(t T, path string) (code int, body string) { return r.status.Get(t, path) }

// Await waits for a status of which done is true. A failure shows the last status.
func (r *Relay) Await(t T, what string, done func(v1alpha1.SharedSourceStatus) bool) {
	t.Helper()
	var status v1alpha1.SharedSourceStatus
	if !poll(Patience, func() (is bool) {
		var err error
		status, err = r.TryStatus()
		return err == nil && done(status)
	}) {
		last, _ := json.Marshal(status)
		t.Fatalf("gave up after %s waiting for: %s\nthe last status: %s", Patience, what, last)
	}
}

// AwaitCurrent waits until the relay has so many members, all on its one stream.
func (r *Relay) AwaitCurrent(t T, members int32) {
	t.Helper()
	r.Await(t, fmt.Sprintf("%d members share one stream", members), func(status v1alpha1.SharedSourceStatus) bool {
		return status.Members != nil && *status.Members == members && *status.MembersBehind == 0 && *status.Streams == 1
	})
}

// AddReader makes an account that can only SELECT, in some databases or with none given in all, and puts it into the Secret "mysql".
// The account stays out of the binlog, so a replica needs a call of its own.
func (m *MySQL) AddReader(t T, secrets credentials.Memory, user string, databases ...string) {
	t.Helper()
	statements := fmt.Sprintf("SET sql_log_bin = 0; CREATE USER IF NOT EXISTS `%s` IDENTIFIED BY '%s'", user, Password)
	if len(databases) == 0 {
		databases = []string{"*"}
	}
	for _, database := range databases {
		statements += fmt.Sprintf("; GRANT SELECT ON %s.* TO `%s`", database, user)
	}
	m.Exec(t, "", statements)
	secrets.Secrets["mysql"] = maps.Clone(secrets.Secrets["mysql"])
	secrets.Secrets["mysql"]["username"] = []byte(user)
}

// Dumps counts the binlog streams that the server is sending.
func (m *MySQL) Dumps(t T) string {
	t.Helper()
	return m.Value(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")
}
