package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SharedSourceKind is the kind of a SharedSource.
const SharedSourceKind = "SharedSource"

// SharedSource is a MySQL server whose binlog a relay reads once, for the policies of the namespaces that it grants.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.members`
// +kubebuilder:printcolumn:name="Behind",type=integer,JSONPath=`.status.membersBehind`
// +kubebuilder:printcolumn:name="Streams",type=integer,JSONPath=`.status.streams`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type SharedSource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the platform declares.
	Spec SharedSourceSpec `json:"spec"`
	// Status is what the relay last reported. Until the operator has looked, observedGeneration is -1.
	// +kubebuilder:default={observedGeneration:-1}
	Status SharedSourceStatus `json:"status,omitzero,omitempty"`
}

// SharedSourceList is a list of shared sources.
// +kubebuilder:object:root=true
type SharedSourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SharedSource `json:"items"`
}

// SharedSourceSpec is what the platform declares.
// +kubebuilder:validation:XValidation:rule="!has(self.certSecretRef) || !has(self.plainText) || !self.plainText",message="give certSecretRef or plainText, not both"
type SharedSourceSpec struct {
	// MySQL is the server.
	MySQL SharedMySQL `json:"mysql"`
	// Grants say who gets the changes of which databases. An edit reaches the running relay within a minute.
	// +kubebuilder:validation:MaxItems=1024
	Grants []Grant `json:"grants,omitempty"`
	// MaxCatchUpStreams is how many binlog streams the relay may open beside the shared one, for members that are behind.
	// Further members take turns.
	// +kubebuilder:default=4
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	MaxCatchUpStreams int32 `json:"maxCatchUpStreams,omitempty"`
	// CertSecretRef names a Secret of type kubernetes.io/tls, with the certificate that the relay shows to its members. On a
	// cluster the default is a certificate that the operator makes, and hands to the members.
	CertSecretRef *ObjectRef `json:"certSecretRef,omitempty"`
	// PlainText turns TLS off between the relay and its members, so their tokens and rows can be read on the way.
	PlainText bool `json:"plainText,omitempty"`
	// Relay sizes the relay's pods.
	// +kubebuilder:default={}
	Relay RelayPods `json:"relay,omitzero,omitempty"`
}

// SharedMySQL says how the relay reaches the server.
type SharedMySQL struct {
	// Address is host:port. Leave it out to take both from the Secret. Members that name no address of their own use this one.
	Address Address `json:"address,omitempty"`
	// SecretRef names the Secret with the relay's account, which needs SELECT, REPLICATION SLAVE and REPLICATION CLIENT.
	SecretRef SecretRef `json:"secretRef"`
	// TLS encrypts and verifies the relay's connections to the server.
	TLS *TLS `json:"tls,omitempty"`
	// LosslessFailover is the policy's field of that name, declared for all members.
	LosslessFailover bool `json:"losslessFailover,omitempty"`
}

// Grant gives the changes of some databases to whoever proves one of its namespaces, or holds its token.
// +kubebuilder:validation:XValidation:rule="has(self.namespaces) || has(self.namespaceSelector) || has(self.tokenSecretRef)",message="set namespaces, namespaceSelector or tokenSecretRef"
type Grant struct {
	// Databases are named exactly, with no wildcards.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=64
	Databases []string `json:"databases"`
	// Namespaces are those whose policies get the databases.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespaces []string `json:"namespaces,omitempty"`
	// NamespaceSelector adds the namespaces with these labels. An empty selector matches all.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// TokenSecretRef names a static token, for members outside the cluster.
	TokenSecretRef *TokenRef `json:"tokenSecretRef,omitempty"`
}

// TokenRef names a token of at least 16 characters in a Secret.
type TokenRef struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
	// Key is the key of the token.
	// +kubebuilder:default=token
	Key DataKey `json:"key,omitempty"`
}

// RelayPods sizes a relay on a cluster.
type RelayPods struct {
	// Replicas is the number of pods. One reads the binlog, and the others stand by.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	Replicas int32 `json:"replicas,omitempty"`
	// Resources replace the platform's defaults, one amount at a time.
	Resources Resources `json:"resources,omitzero,omitempty"`
}

// SharedSourceStatus is what the relay last reported. What is unknown is absent.
type SharedSourceStatus struct {
	// ObservedGeneration is the generation that this status speaks of.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Reconciling, Stalled and Degraded.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Members counts the syncers that follow the relay.
	Members *int32 `json:"members,omitempty"`
	// MembersBehind counts those of them that need a catch-up stream.
	MembersBehind *int32 `json:"membersBehind,omitempty"`
	// Streams counts the relay's binlog streams on the server. It is 1 while all members are current.
	Streams *int32 `json:"streams,omitempty"`
}

// Shared names the SharedSource whose relay brings the changes.
// +kubebuilder:validation:XValidation:rule="has(self.addresses) == has(self.tokenSecretRef)",message="give addresses and tokenSecretRef together, or neither"
// +kubebuilder:validation:XValidation:rule="!has(self.tls) || !has(self.plainText) || !self.plainText",message="give tls or plainText, not both"
// +kubebuilder:validation:XValidation:rule="has(self.addresses) || !has(self.plainText) || !self.plainText",message="plainText goes with addresses; on a cluster the SharedSource decides"
type Shared struct {
	// Name is the SharedSource's name.
	Name ObjectName `json:"name"`
	// Namespace is the SharedSource's namespace. The default is the policy's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
	// Addresses are those of a relay and its standbys that no operator of this cluster runs. The usual port is 8443.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Addresses []Address `json:"addresses,omitempty"`
	// TokenSecretRef names the static token of a grant, for the relay at addresses.
	TokenSecretRef *TokenRef `json:"tokenSecretRef,omitempty"`
	// TLS says how to verify the relay. The default is the certificate that the operator made, or else the public authorities.
	TLS *TLS `json:"tls,omitempty"`
	// PlainText is for a relay at addresses that has TLS turned off.
	PlainText bool `json:"plainText,omitempty"`
}
