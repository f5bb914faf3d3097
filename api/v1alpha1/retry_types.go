package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Retry says what becomes of a key that Redis refuses.
type Retry struct {
	// MaxAttempts is how often the retry worker tries a key before it becomes a dead letter. An outage uses up none.
	// +kubebuilder:default=16
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MaxAttempts int32 `json:"maxAttempts,omitempty"`
	// InitialBackoff is the wait after the first failed attempt. It doubles with each further one, up to maxBackoff.
	// +kubebuilder:default="100ms"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1ms') && duration(self) <= duration('1h')",message="must be a duration from 1ms to 1h, such as 100ms"
	InitialBackoff *metav1.Duration `json:"initialBackoff,omitempty"`
	// MaxBackoff is the longest wait between two attempts.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1ms') && duration(self) <= duration('1h')",message="must be a duration from 1ms to 1h, such as 1m"
	MaxBackoff *metav1.Duration `json:"maxBackoff,omitempty"`
	// Queue says where refused keys wait, and how many.
	// +kubebuilder:default={}
	Queue RetryQueue `json:"queue,omitzero,omitempty"`
	// DeadLetters says what becomes of keys that used up their attempts.
	// +kubebuilder:default={}
	DeadLetters DeadLetters `json:"deadLetters,omitzero,omitempty"`
}

// RetryQueue is in the target Redis, unless another Redis or a broker is named. Moving it is a gap, since entries stay behind.
// +kubebuilder:validation:XValidation:rule="!has(self.rocketMQ) && !has(self.pulsar) || [has(self.redis), has(self.rabbitMQ), has(self.rocketMQ), has(self.pulsar)].exists_one(set, set)",message="set only one of redis, rabbitMQ, rocketMQ and pulsar"
// +kubebuilder:validation:XValidation:rule="!(has(self.redis) && has(self.rabbitMQ))",message="set redis or rabbitMQ, not both"
type RetryQueue struct {
	// Redis holds the queue in streams of another Redis, best one that never evicts.
	Redis *Redis `json:"redis,omitempty"`
	// RabbitMQ holds the queue in a broker.
	RabbitMQ *RabbitMQ `json:"rabbitMQ,omitempty"`
	// RocketMQ holds the queue in two topics, which unstale creates if it may.
	RocketMQ *RocketMQ `json:"rocketMQ,omitempty"`
	// Pulsar holds the queue in two topics, which the broker creates if it may.
	Pulsar *Pulsar `json:"pulsar,omitempty"`
	// MaxEntries is the length at which the queue is full. The syncer then holds its checkpoint until there is room.
	// +kubebuilder:default=100000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000000
	MaxEntries int32 `json:"maxEntries,omitempty"`
}

// RabbitMQ says how to reach a broker.
type RabbitMQ struct {
	// Address is host:port. Leave it out to take both from the Secret, through secretRef.hostKey and secretRef.portKey.
	Address Address `json:"address,omitempty"`
	// VHost is the virtual host, which must exist.
	// +kubebuilder:default="/"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	VHost string `json:"vhost,omitempty"`
	// SecretRef names the Secret with the user name and the password.
	SecretRef SecretRef `json:"secretRef"`
	// TLS encrypts and verifies connections.
	TLS *TLS `json:"tls,omitempty"`
}

// DeadLetters says what becomes of keys that used up their attempts.
type DeadLetters struct {
	// MaxEntries is the most dead letters that are kept. Further keys stay in the queue, and are tried every maxBackoff.
	// +kubebuilder:default=10000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50000
	MaxEntries int32 `json:"maxEntries,omitempty"`
	// RetryInterval is how often dead letters are tried again, so that they go by themselves once the cause is mended.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be a duration from 1s to 24h, such as 1m"
	RetryInterval *metav1.Duration `json:"retryInterval,omitempty"`
	// DisableRetry leaves dead letters alone until a person replays or drops them.
	DisableRetry bool `json:"disableRetry,omitempty"`
}
