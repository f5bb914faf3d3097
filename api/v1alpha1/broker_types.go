package v1alpha1

// RocketMQ says how to reach a RocketMQ cluster.
type RocketMQ struct {
	// NameServers are host:port each. They name the brokers, which must be reachable too.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	NameServers []Address `json:"nameServers"`
	// SecretRef names the Secret with the access key as its user name, and the secret key as its password.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// TLS encrypts and verifies connections to the name servers and the brokers.
	TLS *TLS `json:"tls,omitempty"`
}

// Pulsar says how to reach a Pulsar cluster.
type Pulsar struct {
	// Address is host:port of a broker or a proxy. The usual port is 6650, or 6651 with TLS.
	Address Address `json:"address"`
	// Namespace is tenant/namespace, which must exist.
	// +kubebuilder:default="public/default"
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[-=:.\w]+/[-=:.\w]+$`
	Namespace string `json:"namespace,omitempty"`
	// SecretRef names the Secret with a token as its password, or with a user name and a password for basic authentication.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// TLS encrypts and verifies connections.
	TLS *TLS `json:"tls,omitempty"`
}

// Kafka says how to reach a Kafka cluster.
type Kafka struct {
	// Brokers are host:port each. They name the other brokers, which must be reachable too.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Brokers []Address `json:"brokers"`
	// SecretRef names the Secret with the SASL user name and password.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// Mechanism is the SASL mechanism for secretRef. The default is SCRAM-SHA-512.
	Mechanism SASLMechanism `json:"mechanism,omitempty"`
	// TLS encrypts and verifies connections.
	TLS *TLS `json:"tls,omitempty"`
}

// SASLMechanism is a way to log in to Kafka.
// +kubebuilder:validation:Enum=PLAIN;SCRAM-SHA-256;SCRAM-SHA-512
type SASLMechanism string

// The mechanisms.
const (
	SASLPlain       SASLMechanism = "PLAIN"
	SASLScramSHA256 SASLMechanism = "SCRAM-SHA-256"
	SASLScramSHA512 SASLMechanism = "SCRAM-SHA-512"
)
