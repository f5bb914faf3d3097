package v1alpha1

// ObjectName is the name of a Secret or a ConfigMap.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName = string

// DataKey is a key of a Secret or a ConfigMap.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
type DataKey = string

// Address is host:port, or a host alone for the server's usual port.
// +kubebuilder:validation:MaxLength=260
// +kubebuilder:validation:XValidation:rule="self.matches(r'^([-\\w.]+|\\[[\\w:.]+\\])(:([1-5]?\\d{1,4}|6[0-5]\\d{3}))?$')",message="must be host:port, such as db.shop.svc:3306 or [fd00::1]:6379, with no scheme, user or path"
type Address = string

// SecretRef names a Secret in the policy's namespace and the keys to read in it. Its values are read again for every new
// connection, so a rotation needs no edit.
// +kubebuilder:validation:XValidation:rule="!has(self.username) || !has(self.usernameKey)",message="give username or usernameKey, not both"
type SecretRef struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
	// Username is the user name, for a Secret that holds only a password.
	// +kubebuilder:validation:MaxLength=256
	Username string `json:"username,omitempty"`
	// UsernameKey is the key of the user name. The default is "username".
	UsernameKey DataKey `json:"usernameKey,omitempty"`
	// PasswordKey is the key of the password. The default is "password". A Secret with only a host and a port needs none.
	PasswordKey DataKey `json:"passwordKey,omitempty"`
	// HostKey is the key of the host, or of host:port, when the policy gives no address. The default is "host".
	HostKey DataKey `json:"hostKey,omitempty"`
	// PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
	// server's usual port.
	PortKey DataKey `json:"portKey,omitempty"`
}

// TLS turns on encryption. The server's certificate is always verified.
type TLS struct {
	// CA holds the authorities to trust. The default is the public ones.
	CA *CA `json:"ca,omitempty"`
	// ClientCertSecretRef names a Secret of type kubernetes.io/tls, with tls.crt and tls.key.
	ClientCertSecretRef *ObjectRef `json:"clientCertSecretRef,omitempty"`
	// ServerName is the name that the certificate must carry. The default is the host that is dialled.
	// +kubebuilder:validation:MaxLength=253
	ServerName string `json:"serverName,omitempty"`
	// Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
	// only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
	// subject alternative names, such as the one that MySQL makes for itself.
	Verify TLSVerify `json:"verify,omitempty"`
}

// TLSVerify is how much of a server's certificate is checked.
// +kubebuilder:validation:Enum=Full;CA
type TLSVerify string

// The ways to verify.
const (
	TLSVerifyFull TLSVerify = "Full"
	TLSVerifyCA   TLSVerify = "CA"
)

// CA is a PEM bundle in either a Secret or a ConfigMap.
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) != has(self.configMapRef)",message="give exactly one of secretRef and configMapRef"
type CA struct {
	// SecretRef names a Secret.
	SecretRef *ObjectRef `json:"secretRef,omitempty"`
	// ConfigMapRef names a ConfigMap.
	ConfigMapRef *ObjectRef `json:"configMapRef,omitempty"`
	// Key is the key of the bundle.
	// +kubebuilder:default="ca.crt"
	Key DataKey `json:"key,omitempty"`
}

// ObjectRef names an object in the policy's namespace.
type ObjectRef struct {
	// Name is the object's name.
	Name ObjectName `json:"name"`
}
