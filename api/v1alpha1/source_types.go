package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Source is the database whose changes are followed.
// +kubebuilder:validation:XValidation:rule="has(self.stream) || has(self.mysql) && has(self.mysql.database)",message="set mysql with its database, or stream"
// +kubebuilder:validation:XValidation:rule="!has(self.stream) || !has(self.shared)",message="set stream or shared, not both"
type Source struct {
	// MySQL is MySQL 8.0 to 9.x or MariaDB; the kind is detected. Beside stream it is optional, and is only queried.
	MySQL MySQL `json:"mysql,omitzero,omitempty"`
	// Stream takes the changes from a broker, in place of the binlog.
	Stream *Stream `json:"stream,omitempty"`
	// Shared takes the changes from the relay of a SharedSource, so that the policy's own account needs only SELECT.
	Shared *Shared `json:"shared,omitempty"`
}

// MySQL says how to reach the source.
type MySQL struct {
	// Address is host:port. Leave it out to take both from the Secret, through secretRef.hostKey and secretRef.portKey. With shared,
	// the default is the SharedSource's address.
	Address Address `json:"address,omitempty"`
	// Database holds the tables of rules that name no database of their own. It is required, unless stream is set.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Database string `json:"database,omitempty"`
	// SecretRef names the Secret with the account, which needs SELECT, and without stream or shared also REPLICATION SLAVE and REPLICATION CLIENT.
	SecretRef SecretRef `json:"secretRef"`
	// TLS encrypts and verifies connections to the source and its read replicas.
	TLS *TLS `json:"tls,omitempty"`
	// ReadReplicas are the servers that the application fills its cache from. The second delete waits for each.
	// +kubebuilder:validation:MaxItems=16
	ReadReplicas []ReadReplica `json:"readReplicas,omitempty"`
	// LosslessFailover declares that a promoted replica has every transaction that a reader could have seen. A failover
	// then needs no sweep, provided that the new server has all that was handled.
	LosslessFailover bool `json:"losslessFailover,omitempty"`
	// LookBack is the longest that a read-only snapshot is kept, in which to find the rows that a foreign key changed and the
	// columns that a MINIMAL row image lacks. Only a policy that needs snapshots has any. 0s turns them off, and such changes are
	// then swept. The default is 5s.
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration('0s') || duration(self) >= duration('1s') && duration(self) <= duration('5m')",message="must be 0s, or a duration from 1s to 5m, such as 5s"
	LookBack *metav1.Duration `json:"lookBack,omitempty"`
}

// ReadReplica is a replica that the application reads. It is reached with the source's account.
type ReadReplica struct {
	// Address is host:port of one server, not of a load balancer over several.
	Address Address `json:"address"`
}
