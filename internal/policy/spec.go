package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
)

// DefaultDatabase holds the tables of rules that name no database of their own.
func DefaultDatabase(spec *v1alpha1.PolicySpec) string {
	if spec.Source.Stream != nil {
		return spec.Source.Stream.Database
	}
	return spec.Source.MySQL.Database
}

// HasMySQL is false for a stream without a database to query.
func HasMySQL(spec *v1alpha1.PolicySpec) bool {
	return spec.Source.Stream == nil || spec.Source.MySQL.SecretRef.Name != ""
}

// LooksUp says that some rule may ask the source for related rows.
func LooksUp(spec *v1alpha1.PolicySpec) bool {
	return slices.ContainsFunc(spec.Rules, func(rule v1alpha1.Rule) bool { return len(rule.Lookups) > 0 || rule.Query != "" })
}

// QueueInTarget says that the retry queue is in the target Redis, because no other server is named for it.
func QueueInTarget(spec *v1alpha1.PolicySpec) bool {
	queue := spec.Retry.Queue
	return queue == v1alpha1.RetryQueue{MaxEntries: queue.MaxEntries}
}

// MaxStaleness allows for a policy that was stored under a CRD without that field.
func MaxStaleness(spec *v1alpha1.PolicySpec) time.Duration {
	if spec.MaxStaleness == nil {
		return 5 * time.Second
	}
	return spec.MaxStaleness.Duration
}

// LookBack is source.mysql.lookBack, or its default.
func LookBack(spec *v1alpha1.PolicySpec) time.Duration {
	if spec.Source.MySQL.LookBack == nil {
		return 5 * time.Second
	}
	return spec.Source.MySQL.LookBack.Duration
}

// Fingerprint tells whether a checkpoint was written under the same policy, in the ways that matter to the syncer.
type Fingerprint struct {
	// Rules changes with whatever decides which rows give which keys.
	Rules string `json:"rules"`
	// Account changes with the source's secretRef, which decides which tables can be seen.
	Account string `json:"account,omitempty"`
}

// FingerprintOf must give the same in every release, since checkpoints store the result.
func FingerprintOf(spec *v1alpha1.PolicySpec) Fingerprint {
	source := spec.Source.MySQL
	return Fingerprint{Rules: Digest([]any{source.Address, DefaultDatabase(spec), spec.Rules}), Account: Digest([]any{source.SecretRef})}
}

// Digest is 16 hexadecimal digits that change with the JSON of an API value.
func Digest(value any) string {
	text, _ := json.Marshal(value) // every API type can be marshalled
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
