# Generated from config/default by make generate.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
  name: unstale-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cacheconsistencypolicies.unstale.dev
spec:
  group: unstale.dev
  names:
    kind: CacheConsistencyPolicy
    listKind: CacheConsistencyPolicyList
    plural: cacheconsistencypolicies
    shortNames:
    - ccp
    singular: cacheconsistencypolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.strategy.type
      name: Strategy
      type: string
    - jsonPath: .status.lag
      name: Lag
      type: string
    - jsonPath: .status.failedDeletes.retrying
      name: Retrying
      type: integer
    - jsonPath: .status.failedDeletes.deadLettered
      name: Dead-Lettered
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Fresh")].status
      name: Fresh
      type: string
    - jsonPath: .status.staleness
      name: Staleness
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CacheConsistencyPolicy declares which Redis keys come from which
          MySQL rows.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what a team asks for.
            properties:
              audit:
                description: Audit turns the auditor on.
                properties:
                  keysPerSecond:
                    default: 10
                    description: KeysPerSecond is how many keys are looked at in a
                      second, over all rules.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                type: object
              dryRun:
                description: |-
                  DryRun follows the binlog and counts the keys that would have been hit, but changes none. It has a checkpoint, lock
                  and queue of its own, so a real run with the same StateID is not disturbed, and resumes where it stopped.
                type: boolean
              maxStaleness:
                default: 5s
                description: MaxStaleness is the most staleness at which the condition
                  Fresh is true.
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1s to 24h, such as 5s
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('24h')
              retry:
                default: {}
                description: Retry says what becomes of a key that Redis refuses.
                properties:
                  deadLetters:
                    default: {}
                    description: DeadLetters says what becomes of keys that used up
                      their attempts.
                    properties:
                      disableRetry:
                        description: DisableRetry leaves dead letters alone until
                          a person replays or drops them.
                        type: boolean
                      maxEntries:
                        default: 10000
                        description: MaxEntries is the most dead letters that are
                          kept. Further keys stay in the queue, and are tried every
                          maxBackoff.
                        format: int32
                        maximum: 50000
                        minimum: 1
                        type: integer
                      retryInterval:
                        default: 1m
                        description: RetryInterval is how often dead letters are tried
                          again, so that they go by themselves once the cause is mended.
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration from 1s to 24h, such as 1m
                          rule: duration(self) >= duration('1s') && duration(self)
                            <= duration('24h')
                    type: object
                  initialBackoff:
                    default: 100ms
                    description: InitialBackoff is the wait after the first failed
                      attempt. It doubles with each further one, up to maxBackoff.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1ms to 1h, such as 100ms
                      rule: duration(self) >= duration('1ms') && duration(self) <=
                        duration('1h')
                  maxAttempts:
                    default: 16
                    description: MaxAttempts is how often the retry worker tries a
                      key before it becomes a dead letter. An outage uses up none.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  maxBackoff:
                    default: 1m
                    description: MaxBackoff is the longest wait between two attempts.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1ms to 1h, such as 1m
                      rule: duration(self) >= duration('1ms') && duration(self) <=
                        duration('1h')
                  queue:
                    default: {}
                    description: Queue says where refused keys wait, and how many.
                    properties:
                      maxEntries:
                        default: 100000
                        description: MaxEntries is the length at which the queue is
                          full. The syncer then holds its checkpoint until there is
                          room.
                        format: int32
                        maximum: 10000000
                        minimum: 1
                        type: integer
                      pulsar:
                        description: Pulsar holds the queue in two topics, which the
                          broker creates if it may.
                        properties:
                          address:
                            description: Address is host:port of a broker or a proxy.
                              The usual port is 6650, or 6651 with TLS.
                            maxLength: 260
                            type: string
                            x-kubernetes-validations:
                            - message: must be host:port, such as db.shop.svc:3306
                                or [fd00::1]:6379, with no scheme, user or path
                              rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                          namespace:
                            default: public/default
                            description: Namespace is tenant/namespace, which must
                              exist.
                            maxLength: 255
                            pattern: ^[-=:.\w]+/[-=:.\w]+$
                            type: string
                          secretRef:
                            description: SecretRef names the Secret with a token as
                              its password, or with a user name and a password for
                              basic authentication.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                        required:
                        - address
                        type: object
                      rabbitMQ:
                        description: RabbitMQ holds the queue in a broker.
                        properties:
                          address:
                            description: Address is host:port. Leave it out to take
                              both from the Secret, through secretRef.hostKey and
                              secretRef.portKey.
                            maxLength: 260
                            type: string
                            x-kubernetes-validations:
                            - message: must be host:port, such as db.shop.svc:3306
                                or [fd00::1]:6379, with no scheme, user or path
                              rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                          secretRef:
                            description: SecretRef names the Secret with the user
                              name and the password.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                          vhost:
                            default: /
                            description: VHost is the virtual host, which must exist.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - secretRef
                        type: object
                      redis:
                        description: Redis holds the queue in streams of another Redis,
                          best one that never evicts.
                        properties:
                          addresses:
                            description: |-
                              Addresses are host:port of the server, of the sentinels, or of some nodes of the cluster. Leave them out to take one
                              from the Secret, through secretRef.hostKey and secretRef.portKey.
                            items:
                              description: Address is host:port, or a host alone for
                                the server's usual port.
                              maxLength: 260
                              type: string
                              x-kubernetes-validations:
                              - message: must be host:port, such as db.shop.svc:3306
                                  or [fd00::1]:6379, with no scheme, user or path
                                rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                            maxItems: 32
                            type: array
                          database:
                            description: Database is the database number. A cluster
                              has only 0.
                            format: int32
                            maximum: 65535
                            minimum: 0
                            type: integer
                          mode:
                            default: Standalone
                            description: Mode is the topology.
                            enum:
                            - Standalone
                            - Sentinel
                            - Cluster
                            type: string
                          secretRef:
                            description: SecretRef names the Secret with the password
                              and, for an ACL user, the user name.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          sentinel:
                            description: Sentinel is required in Sentinel mode.
                            properties:
                              masterName:
                                description: MasterName is the name under which the
                                  sentinels monitor the master.
                                maxLength: 256
                                minLength: 1
                                type: string
                              secretRef:
                                description: SecretRef names the Secret with the sentinels'
                                  own password, if they have one.
                                properties:
                                  hostKey:
                                    description: HostKey is the key of the host, or
                                      of host:port, when the policy gives no address.
                                      The default is "host".
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: Name is the Secret's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  passwordKey:
                                    description: PasswordKey is the key of the password.
                                      The default is "password". A Secret with only
                                      a host and a port needs none.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  portKey:
                                    description: |-
                                      PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                      server's usual port.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  username:
                                    description: Username is the user name, for a
                                      Secret that holds only a password.
                                    maxLength: 256
                                    type: string
                                  usernameKey:
                                    description: UsernameKey is the key of the user
                                      name. The default is "username".
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: give username or usernameKey, not both
                                  rule: '!has(self.username) || !has(self.usernameKey)'
                            required:
                            - masterName
                            type: object
                          tls:
                            description: TLS encrypts and verifies connections, those
                              to sentinels too.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: give addresses, or a secretRef whose Secret holds
                            the host
                          rule: has(self.addresses) && size(self.addresses) > 0 ||
                            has(self.secretRef)
                        - message: a Standalone Redis has one address; for several,
                            set mode to Sentinel or Cluster
                          rule: self.mode != 'Standalone' || !has(self.addresses)
                            || size(self.addresses) <= 1
                        - message: mode Sentinel and sentinel.masterName go together;
                            give both or neither
                          rule: (self.mode == 'Sentinel') == has(self.sentinel)
                        - message: a Redis Cluster has only database 0; remove database
                          rule: self.mode != 'Cluster' || !has(self.database) || self.database
                            == 0
                      rocketMQ:
                        description: RocketMQ holds the queue in two topics, which
                          unstale creates if it may.
                        properties:
                          nameServers:
                            description: NameServers are host:port each. They name
                              the brokers, which must be reachable too.
                            items:
                              description: Address is host:port, or a host alone for
                                the server's usual port.
                              maxLength: 260
                              type: string
                              x-kubernetes-validations:
                              - message: must be host:port, such as db.shop.svc:3306
                                  or [fd00::1]:6379, with no scheme, user or path
                                rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                            maxItems: 16
                            minItems: 1
                            type: array
                          secretRef:
                            description: SecretRef names the Secret with the access
                              key as its user name, and the secret key as its password.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections to
                              the name servers and the brokers.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                        required:
                        - nameServers
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of redis, rabbitMQ, rocketMQ and pulsar
                      rule: '!has(self.rocketMQ) && !has(self.pulsar) || [has(self.redis),
                        has(self.rabbitMQ), has(self.rocketMQ), has(self.pulsar)].exists_one(set,
                        set)'
                    - message: set redis or rabbitMQ, not both
                      rule: '!(has(self.redis) && has(self.rabbitMQ))'
                type: object
              retryWorker:
                default: {}
                description: RetryWorker sizes the pods that retry refused keys.
                properties:
                  embedded:
                    description: |-
                      Embedded is for retryWorker only. True runs a retry worker in each syncer's pod, so its replicas and resources are not
                      used. False gives it a Deployment of its own. Unset, the platform decides.
                    type: boolean
                  replicas:
                    default: 1
                    description: Replicas is the number of pods. A second syncer is
                      a hot standby; retry workers share the queue.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources replace the platform's defaults, one amount
                      at a time.
                    properties:
                      limits:
                        description: Limits are the most that the worker may use.
                          The Go collector is told the memory limit.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores, such as 250m or 2.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores, such as 250m, 2
                                or "0.5"
                              rule: string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes with a unit, such as 256Mi
                              or 1Gi.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                      requests:
                        description: Requests are what the scheduler reserves.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores, such as 250m or 2.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores, such as 250m, 2
                                or "0.5"
                              rule: string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes with a unit, such as 256Mi
                              or 1Gi.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                    type: object
                type: object
              rules:
                description: Rules map rows to keys.
                items:
                  description: Rule says which keys come from the rows of a table,
                    or from those of a query's tables.
                  properties:
                    columns:
                      description: Columns, if given, makes the rule ignore an update
                        that changes none of them, nor a column that the rule reads.
                      items:
                        maxLength: 64
                        minLength: 1
                        type: string
                      maxItems: 512
                      type: array
                    copies:
                      description: |-
                        Copies is the number of copies that readers keep of each key, beside the key itself, to spread a hot key over the
                        masters of a cluster. They are deleted with it.
                      format: int32
                      maximum: 64
                      minimum: 0
                      type: integer
                    database:
                      description: Database holds the table, and those of a query
                        that name none. The default is that of source.
                      maxLength: 64
                      type: string
                    each:
                      description: Each gives the parts of keys that no row holds,
                        such as pages. The numbers of values may multiply to at most
                        4,096.
                      items:
                        description: Each is a placeholder that takes every value
                          of a range or of a list.
                        properties:
                          from:
                            description: From is the first number of a range.
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          name:
                            description: 'Name is what the keys have in #{…}. It hides
                              a column of the same name.'
                            maxLength: 64
                            pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                            type: string
                          to:
                            description: To is its last number.
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          values:
                            description: Values are texts or whole numbers.
                            items:
                              description: EachValue is a text, or the digits of a
                                whole number.
                              x-kubernetes-int-or-string: true
                            maxItems: 4096
                            minItems: 1
                            type: array
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: give either from and to, or values
                          rule: has(self.from) == has(self.to) && has(self.from) !=
                            has(self.values)
                      maxItems: 8
                      type: array
                    effects:
                      description: Effects are what a change does other than deleting
                        single keys. Each has exactly one verb.
                      items:
                        description: Effect is something that a change does to the
                          cache other than deleting one key. Its templates work as
                          in keys.
                        properties:
                          deleteField:
                            description: DeleteField deletes one field of a hash.
                            properties:
                              field:
                                description: Field is the template of the field.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              key:
                                description: Key is the template of the hash's key.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - field
                            - key
                            type: object
                          deletePrefix:
                            description: DeletePrefix deletes every key that starts
                              with a text, by a scan at the pace of a sweep.
                            properties:
                              prefix:
                                description: Prefix is a template that ends in literal
                                  text, such as user:#{id}:.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - prefix
                            type: object
                          deleteTagged:
                            description: DeleteTagged deletes the keys that a set
                              or sorted set names. The set itself is left as it is.
                            properties:
                              key:
                                description: Key is the template of the set's key.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              members:
                                description: Members is a glob, such as page:*. A
                                  member that does not fit it is not deleted.
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - key
                            - members
                            type: object
                          publish:
                            description: Publish sends a message to a channel, after
                              the change's other effects.
                            properties:
                              channel:
                                description: Channel is the template of the channel.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              message:
                                description: Message is the template of the message.
                                maxLength: 4096
                                minLength: 1
                                type: string
                              sweepMessage:
                                description: |-
                                  SweepMessage is sent as it is when the rule is swept, and tells subscribers to drop everything. It needs a channel
                                  without placeholders. Without it, a sweep raises Degraded until a person acknowledges it.
                                maxLength: 4096
                                type: string
                            required:
                            - channel
                            - message
                            type: object
                          raiseCounter:
                            description: RaiseCounter sets a generation counter to
                              a value that it never had.
                            properties:
                              key:
                                description: Key is the template of the counter's
                                  key.
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - key
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: give exactly one of deleteField, deleteTagged,
                            deletePrefix, raiseCounter and publish
                          rule: '(has(self.deleteField) ? 1 : 0) + (has(self.deleteTagged)
                            ? 1 : 0) + (has(self.deletePrefix) ? 1 : 0) + (has(self.raiseCounter)
                            ? 1 : 0) + (has(self.publish) ? 1 : 0) == 1'
                      maxItems: 16
                      type: array
                    filter:
                      description: Filter keeps a Bloom filter of the rule's keys
                        and values, by which clients tell that a key has no row.
                      properties:
                        expectedKeys:
                          description: |-
                            ExpectedKeys is the number of rows times the number of keys and values, with room to grow. Each takes 10 bits in
                            Redis. Up to this many, under 1% of absent keys pass; beyond it more do, but no present key is ever denied.
                          format: int32
                          maximum: 100000000
                          minimum: 1
                          type: integer
                        rowsPerSecond:
                          default: 10000
                          description: RowsPerSecond is how fast the table is read
                            to build the filter.
                          format: int32
                          maximum: 1000000
                          minimum: 1
                          type: integer
                      required:
                      - expectedKeys
                      type: object
                    keys:
                      description: 'Keys are templates of keys to delete. #{column}
                        is the column as SELECT spells it; anything else in #{…} is
                        CEL.'
                      items:
                        maxLength: 4096
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                    leases:
                      description: |-
                        Leases declares that readers take a lease before they fill a key. Whatever deletes a key then removes its lease too,
                        so that a fill which began before the change is refused.
                      type: boolean
                    lookups:
                      description: Lookups get further keys from related rows of other
                        tables.
                      items:
                        description: Lookup gets keys from the rows of another table
                          that are related to the changed row.
                        properties:
                          database:
                            description: Database holds the related table. The default
                              is the rule's.
                            maxLength: 64
                            type: string
                          effects:
                            description: Effects are as in a rule, over the related
                              row's columns.
                            items:
                              description: Effect is something that a change does
                                to the cache other than deleting one key. Its templates
                                work as in keys.
                              properties:
                                deleteField:
                                  description: DeleteField deletes one field of a
                                    hash.
                                  properties:
                                    field:
                                      description: Field is the template of the field.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    key:
                                      description: Key is the template of the hash's
                                        key.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - field
                                  - key
                                  type: object
                                deletePrefix:
                                  description: DeletePrefix deletes every key that
                                    starts with a text, by a scan at the pace of a
                                    sweep.
                                  properties:
                                    prefix:
                                      description: Prefix is a template that ends
                                        in literal text, such as user:#{id}:.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - prefix
                                  type: object
                                deleteTagged:
                                  description: DeleteTagged deletes the keys that
                                    a set or sorted set names. The set itself is left
                                    as it is.
                                  properties:
                                    key:
                                      description: Key is the template of the set's
                                        key.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    members:
                                      description: Members is a glob, such as page:*.
                                        A member that does not fit it is not deleted.
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                  required:
                                  - key
                                  - members
                                  type: object
                                publish:
                                  description: Publish sends a message to a channel,
                                    after the change's other effects.
                                  properties:
                                    channel:
                                      description: Channel is the template of the
                                        channel.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    message:
                                      description: Message is the template of the
                                        message.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    sweepMessage:
                                      description: |-
                                        SweepMessage is sent as it is when the rule is swept, and tells subscribers to drop everything. It needs a channel
                                        without placeholders. Without it, a sweep raises Degraded until a person acknowledges it.
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - channel
                                  - message
                                  type: object
                                raiseCounter:
                                  description: RaiseCounter sets a generation counter
                                    to a value that it never had.
                                  properties:
                                    key:
                                      description: Key is the template of the counter's
                                        key.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - key
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: give exactly one of deleteField, deleteTagged,
                                  deletePrefix, raiseCounter and publish
                                rule: '(has(self.deleteField) ? 1 : 0) + (has(self.deleteTagged)
                                  ? 1 : 0) + (has(self.deletePrefix) ? 1 : 0) + (has(self.raiseCounter)
                                  ? 1 : 0) + (has(self.publish) ? 1 : 0) == 1'
                            maxItems: 16
                            type: array
                          keys:
                            description: Keys are templates over the related row's
                              columns.
                            items:
                              maxLength: 4096
                              minLength: 1
                              type: string
                            maxItems: 32
                            type: array
                          match:
                            additionalProperties:
                              type: string
                            description: |-
                              Match maps columns of the related table to the columns of the changed row that they must equal, such as
                              {brand_id: id}. The related table needs an index on them.
                            maxProperties: 8
                            minProperties: 1
                            type: object
                          maxRows:
                            default: 10000
                            description: MaxRows is the most related rows that are
                              read for one changed row. Past it, the rule is swept.
                            format: int32
                            maximum: 100000
                            minimum: 1
                            type: integer
                          table:
                            description: Table is the related table.
                            maxLength: 64
                            minLength: 1
                            type: string
                        required:
                        - match
                        - table
                        type: object
                        x-kubernetes-validations:
                        - message: give at least one of keys and effects
                          rule: '(has(self.keys) ? size(self.keys) : 0) + (has(self.effects)
                            ? size(self.effects) : 0) > 0'
                      maxItems: 8
                      type: array
                    name:
                      description: Name identifies the rule in status, metrics and
                        dead letters.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9._-]*$
                      type: string
                    query:
                      description: |-
                        Query is the SELECT behind the cached value, with #{name} for each parameter. It is read, never run. The keys use its
                        parameters in place of columns.
                      maxLength: 32768
                      minLength: 1
                      type: string
                    sweep:
                      description: Sweep says how the rule's keys are found when a
                        change's rows are unknown.
                      properties:
                        disabled:
                          description: Disabled turns sweeps off. A miss then raises
                            Degraded until a person acknowledges it.
                          type: boolean
                        ownsPattern:
                          description: |-
                            OwnsPattern declares that every key which fits the rule's templates is the rule's, also where a text column would
                            have to hold a separator. Without it such keys are left, counted and reported.
                          type: boolean
                        skipOnlineSchemaChange:
                          description: |-
                            SkipOnlineSchemaChange declares that the table swap of gh-ost or pt-online-schema-change keeps every row as it was,
                            and so needs no sweep.
                          type: boolean
                      type: object
                    table:
                      description: Table is the table's name.
                      maxLength: 64
                      minLength: 1
                      type: string
                    tablePattern:
                      description: |-
                        TablePattern is a regular expression (RE2) that must match a table's whole name, such as order_[0-9]+. Tables
                        created later join in.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    values:
                      description: Values are keys whose content is known. They are
                        rewritten under the strategy Refresh, and else deleted like
                        keys.
                      items:
                        description: 'Value is a key whose content is known: by default
                          the whole row.'
                        properties:
                          columns:
                            description: Columns are those that the value holds, in
                              this order. The default is all.
                            items:
                              maxLength: 64
                              minLength: 1
                              type: string
                            maxItems: 512
                            type: array
                          expression:
                            description: Expression is CEL over the row that gives
                              the content, in place of columns.
                            maxLength: 2048
                            type: string
                          format:
                            default: JSON
                            description: Format says how the content is stored.
                            enum:
                            - JSON
                            - Hash
                            - Text
                            type: string
                          key:
                            description: Key is a template, as in keys.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          list:
                            description: List stores all rows of the query as a JSON
                              array. Without it the query must give at most one row.
                            type: boolean
                          query:
                            description: 'Query is a SELECT that gives the content,
                              in place of columns. #{column} is a parameter, bound
                              to the row''s column.'
                            maxLength: 8192
                            type: string
                          refresh:
                            description: Refresh says when the strategy Refresh writes
                              the key. The default is Always.
                            enum:
                            - Always
                            - IfCached
                            - Never
                            type: string
                          rename:
                            additionalProperties:
                              type: string
                            description: 'Rename gives columns other names in the
                              value, as in {unit_price: unitPrice}.'
                            maxProperties: 512
                            type: object
                          test:
                            description: |-
                              Test is CEL by which the auditor judges the key, in place of comparing it. It sees the row's columns, and the key's
                              content as cached, as in cached.price == price.
                            maxLength: 2048
                            type: string
                        required:
                        - key
                        type: object
                        x-kubernetes-validations:
                        - message: give at most one of expression and query
                          rule: '!(has(self.expression) && has(self.query))'
                      maxItems: 32
                      type: array
                    warmUp:
                      description: WarmUp fills the rule's values from its table.
                      properties:
                        rowsPerSecond:
                          default: 1000
                          description: RowsPerSecond is the pace.
                          format: int32
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        schedule:
                          description: 'Schedule repeats the warm-up: five cron fields
                            in UTC, such as "0 4 * * *", or an interval, such as "@every
                            30m".'
                          maxLength: 128
                          type: string
                        where:
                          description: Where is an SQL condition that picks the rows.
                            The default is all.
                          maxLength: 2048
                          type: string
                      type: object
                    when:
                      description: When is a CEL test. A change counts if it is true
                        for the old row or the new one, or cannot be evaluated.
                      maxLength: 2048
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of table and tablePattern, or else a
                      query
                    rule: '(has(self.table) ? 1 : 0) + (has(self.tablePattern) ? 1
                      : 0) + (has(self.query) ? 1 : 0) == 1'
                  - message: a rule with a query cannot have values, lookups, columns,
                      when, filter or warmUp; put the tables and conditions in the
                      query, and the keys under keys
                    rule: '!has(self.query) || !(has(self.values) || has(self.lookups)
                      || has(self.columns) || has(self.when) || has(self.filter) ||
                      has(self.warmUp))'
                  - message: give at least one of keys, values, effects and lookups
                    rule: '(has(self.keys) ? size(self.keys) : 0) + (has(self.values)
                      ? size(self.values) : 0) + (has(self.effects) ? size(self.effects)
                      : 0) + (has(self.lookups) ? size(self.lookups) : 0) > 0'
                  - message: a rule has at most 32 keys and values together
                    rule: '(has(self.keys) ? size(self.keys) : 0) + (has(self.values)
                      ? size(self.values) : 0) <= 32'
                  - message: a filter must hear of every row, so its rule needs keys
                      or values, and cannot have when, columns or lookups
                    rule: '!has(self.filter) || !(has(self.when) || has(self.columns)
                      || has(self.lookups)) && (has(self.keys) || has(self.values))'
                maxItems: 128
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              source:
                description: Source is the database whose changes are followed.
                properties:
                  mysql:
                    description: MySQL is MySQL 8.0 to 9.x or MariaDB; the kind is
                      detected. Beside stream it is optional, and is only queried.
                    properties:
                      address:
                        description: |-
                          Address is host:port. Leave it out to take both from the Secret, through secretRef.hostKey and secretRef.portKey. With shared,
                          the default is the SharedSource's address.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be host:port, such as db.shop.svc:3306 or
                            [fd00::1]:6379, with no scheme, user or path
                          rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                      database:
                        description: Database holds the tables of rules that name
                          no database of their own. It is required, unless stream
                          is set.
                        maxLength: 64
                        minLength: 1
                        type: string
                      lookBack:
                        description: |-
                          LookBack is the longest that a read-only snapshot is kept, in which to find the rows that a foreign key changed and the
                          columns that a MINIMAL row image lacks. Only a policy that needs snapshots has any. 0s turns them off, and such changes are
                          then swept. The default is 5s.
                        type: string
                        x-kubernetes-validations:
                        - message: must be 0s, or a duration from 1s to 5m, such as
                            5s
                          rule: duration(self) == duration('0s') || duration(self)
                            >= duration('1s') && duration(self) <= duration('5m')
                      losslessFailover:
                        description: |-
                          LosslessFailover declares that a promoted replica has every transaction that a reader could have seen. A failover
                          then needs no sweep, provided that the new server has all that was handled.
                        type: boolean
                      readReplicas:
                        description: ReadReplicas are the servers that the application
                          fills its cache from. The second delete waits for each.
                        items:
                          description: ReadReplica is a replica that the application
                            reads. It is reached with the source's account.
                          properties:
                            address:
                              description: Address is host:port of one server, not
                                of a load balancer over several.
                              maxLength: 260
                              type: string
                              x-kubernetes-validations:
                              - message: must be host:port, such as db.shop.svc:3306
                                  or [fd00::1]:6379, with no scheme, user or path
                                rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                          required:
                          - address
                          type: object
                        maxItems: 16
                        type: array
                      secretRef:
                        description: SecretRef names the Secret with the account,
                          which needs SELECT, and without stream or shared also REPLICATION
                          SLAVE and REPLICATION CLIENT.
                        properties:
                          hostKey:
                            description: HostKey is the key of the host, or of host:port,
                              when the policy gives no address. The default is "host".
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          passwordKey:
                            description: PasswordKey is the key of the password. The
                              default is "password". A Secret with only a host and
                              a port needs none.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          portKey:
                            description: |-
                              PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                              server's usual port.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          username:
                            description: Username is the user name, for a Secret that
                              holds only a password.
                            maxLength: 256
                            type: string
                          usernameKey:
                            description: UsernameKey is the key of the user name.
                              The default is "username".
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: give username or usernameKey, not both
                          rule: '!has(self.username) || !has(self.usernameKey)'
                      tls:
                        description: TLS encrypts and verifies connections to the
                          source and its read replicas.
                        properties:
                          ca:
                            description: CA holds the authorities to trust. The default
                              is the public ones.
                            properties:
                              configMapRef:
                                description: ConfigMapRef names a ConfigMap.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              key:
                                default: ca.crt
                                description: Key is the key of the bundle.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              secretRef:
                                description: SecretRef names a Secret.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give exactly one of secretRef and configMapRef
                              rule: has(self.secretRef) != has(self.configMapRef)
                          clientCertSecretRef:
                            description: ClientCertSecretRef names a Secret of type
                              kubernetes.io/tls, with tls.crt and tls.key.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serverName:
                            description: ServerName is the name that the certificate
                              must carry. The default is the host that is dialled.
                            maxLength: 253
                            type: string
                          verify:
                            description: |-
                              Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                              only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                              subject alternative names, such as the one that MySQL makes for itself.
                            enum:
                            - Full
                            - CA
                            type: string
                        type: object
                    required:
                    - secretRef
                    type: object
                  shared:
                    description: Shared takes the changes from the relay of a SharedSource,
                      so that the policy's own account needs only SELECT.
                    properties:
                      addresses:
                        description: Addresses are those of a relay and its standbys
                          that no operator of this cluster runs. The usual port is
                          8443.
                        items:
                          description: Address is host:port, or a host alone for the
                            server's usual port.
                          maxLength: 260
                          type: string
                          x-kubernetes-validations:
                          - message: must be host:port, such as db.shop.svc:3306 or
                              [fd00::1]:6379, with no scheme, user or path
                            rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                        maxItems: 16
                        minItems: 1
                        type: array
                      name:
                        description: Name is the SharedSource's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      namespace:
                        description: Namespace is the SharedSource's namespace. The
                          default is the policy's.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      plainText:
                        description: PlainText is for a relay at addresses that has
                          TLS turned off.
                        type: boolean
                      tls:
                        description: TLS says how to verify the relay. The default
                          is the certificate that the operator made, or else the public
                          authorities.
                        properties:
                          ca:
                            description: CA holds the authorities to trust. The default
                              is the public ones.
                            properties:
                              configMapRef:
                                description: ConfigMapRef names a ConfigMap.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              key:
                                default: ca.crt
                                description: Key is the key of the bundle.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              secretRef:
                                description: SecretRef names a Secret.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give exactly one of secretRef and configMapRef
                              rule: has(self.secretRef) != has(self.configMapRef)
                          clientCertSecretRef:
                            description: ClientCertSecretRef names a Secret of type
                              kubernetes.io/tls, with tls.crt and tls.key.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serverName:
                            description: ServerName is the name that the certificate
                              must carry. The default is the host that is dialled.
                            maxLength: 253
                            type: string
                          verify:
                            description: |-
                              Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                              only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                              subject alternative names, such as the one that MySQL makes for itself.
                            enum:
                            - Full
                            - CA
                            type: string
                        type: object
                      tokenSecretRef:
                        description: TokenSecretRef names the static token of a grant,
                          for the relay at addresses.
                        properties:
                          key:
                            default: token
                            description: Key is the key of the token.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: give addresses and tokenSecretRef together, or neither
                      rule: has(self.addresses) == has(self.tokenSecretRef)
                    - message: give tls or plainText, not both
                      rule: '!has(self.tls) || !has(self.plainText) || !self.plainText'
                    - message: plainText goes with addresses; on a cluster the SharedSource
                        decides
                      rule: has(self.addresses) || !has(self.plainText) || !self.plainText
                  stream:
                    description: Stream takes the changes from a broker, in place
                      of the binlog.
                    properties:
                      database:
                        description: Database holds the tables of rules that name
                          no database of their own.
                        maxLength: 64
                        minLength: 1
                        type: string
                      format:
                        description: Format is Canal, for its flat JSON or its protobuf,
                          or Debezium, for its JSON with or without schemas.
                        enum:
                        - Canal
                        - Debezium
                        type: string
                      kafka:
                        description: Kafka reads topics of Kafka.
                        properties:
                          brokers:
                            description: Brokers are host:port each. They name the
                              other brokers, which must be reachable too.
                            items:
                              description: Address is host:port, or a host alone for
                                the server's usual port.
                              maxLength: 260
                              type: string
                              x-kubernetes-validations:
                              - message: must be host:port, such as db.shop.svc:3306
                                  or [fd00::1]:6379, with no scheme, user or path
                                rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                            maxItems: 16
                            minItems: 1
                            type: array
                          group:
                            description: |-
                              Group is the consumer group, or Pulsar's subscription, in which messages are acknowledged. It must be the policy's own.
                              The default is made from stateID.
                            maxLength: 249
                            pattern: ^[-=:.%|\w]+$
                            type: string
                          mechanism:
                            description: Mechanism is the SASL mechanism for secretRef.
                              The default is SCRAM-SHA-512.
                            enum:
                            - PLAIN
                            - SCRAM-SHA-256
                            - SCRAM-SHA-512
                            type: string
                          otherTopics:
                            description: OtherTopics are read too. Debezium has a
                              topic for each table, one for DDL and one for heartbeats.
                            items:
                              description: TopicName is the name of a topic, or of
                                a consumer group.
                              maxLength: 249
                              pattern: ^[-=:.%|\w]+$
                              type: string
                            maxItems: 255
                            type: array
                          secretRef:
                            description: SecretRef names the Secret with the SASL
                              user name and password.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                          topic:
                            description: Topic has the changes.
                            maxLength: 249
                            pattern: ^[-=:.%|\w]+$
                            type: string
                        required:
                        - brokers
                        - topic
                        type: object
                      pulsar:
                        description: Pulsar reads topics of Pulsar.
                        properties:
                          address:
                            description: Address is host:port of a broker or a proxy.
                              The usual port is 6650, or 6651 with TLS.
                            maxLength: 260
                            type: string
                            x-kubernetes-validations:
                            - message: must be host:port, such as db.shop.svc:3306
                                or [fd00::1]:6379, with no scheme, user or path
                              rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                          group:
                            description: |-
                              Group is the consumer group, or Pulsar's subscription, in which messages are acknowledged. It must be the policy's own.
                              The default is made from stateID.
                            maxLength: 249
                            pattern: ^[-=:.%|\w]+$
                            type: string
                          namespace:
                            default: public/default
                            description: Namespace is tenant/namespace, which must
                              exist.
                            maxLength: 255
                            pattern: ^[-=:.\w]+/[-=:.\w]+$
                            type: string
                          otherTopics:
                            description: OtherTopics are read too. Debezium has a
                              topic for each table, one for DDL and one for heartbeats.
                            items:
                              description: TopicName is the name of a topic, or of
                                a consumer group.
                              maxLength: 249
                              pattern: ^[-=:.%|\w]+$
                              type: string
                            maxItems: 255
                            type: array
                          secretRef:
                            description: SecretRef names the Secret with a token as
                              its password, or with a user name and a password for
                              basic authentication.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                          topic:
                            description: Topic has the changes.
                            maxLength: 249
                            pattern: ^[-=:.%|\w]+$
                            type: string
                        required:
                        - address
                        - topic
                        type: object
                      rabbitMQ:
                        description: RabbitMQ reads an exchange of RabbitMQ.
                        properties:
                          address:
                            description: Address is host:port. Leave it out to take
                              both from the Secret, through secretRef.hostKey and
                              secretRef.portKey.
                            maxLength: 260
                            type: string
                            x-kubernetes-validations:
                            - message: must be host:port, such as db.shop.svc:3306
                                or [fd00::1]:6379, with no scheme, user or path
                              rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                          exchange:
                            description: Exchange is the one that the publisher sends
                              to. It must exist.
                            maxLength: 255
                            minLength: 1
                            type: string
                          routingKeys:
                            description: 'RoutingKeys are those to bind. Canal sends
                              its topic''s name as the routing key. On a topic exchange,
                              # takes all.'
                            items:
                              maxLength: 255
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                          secretRef:
                            description: SecretRef names the Secret with the user
                              name and the password.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                          vhost:
                            default: /
                            description: VHost is the virtual host, which must exist.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - exchange
                        - routingKeys
                        - secretRef
                        type: object
                      rocketMQ:
                        description: RocketMQ reads topics of RocketMQ.
                        properties:
                          group:
                            description: |-
                              Group is the consumer group, or Pulsar's subscription, in which messages are acknowledged. It must be the policy's own.
                              The default is made from stateID.
                            maxLength: 249
                            pattern: ^[-=:.%|\w]+$
                            type: string
                          nameServers:
                            description: NameServers are host:port each. They name
                              the brokers, which must be reachable too.
                            items:
                              description: Address is host:port, or a host alone for
                                the server's usual port.
                              maxLength: 260
                              type: string
                              x-kubernetes-validations:
                              - message: must be host:port, such as db.shop.svc:3306
                                  or [fd00::1]:6379, with no scheme, user or path
                                rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                            maxItems: 16
                            minItems: 1
                            type: array
                          otherTopics:
                            description: OtherTopics are read too. Debezium has a
                              topic for each table, one for DDL and one for heartbeats.
                            items:
                              description: TopicName is the name of a topic, or of
                                a consumer group.
                              maxLength: 249
                              pattern: ^[-=:.%|\w]+$
                              type: string
                            maxItems: 255
                            type: array
                          secretRef:
                            description: SecretRef names the Secret with the access
                              key as its user name, and the secret key as its password.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                          tls:
                            description: TLS encrypts and verifies connections to
                              the name servers and the brokers.
                            properties:
                              ca:
                                description: CA holds the authorities to trust. The
                                  default is the public ones.
                                properties:
                                  configMapRef:
                                    description: ConfigMapRef names a ConfigMap.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    description: Key is the key of the bundle.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    description: SecretRef names a Secret.
                                    properties:
                                      name:
                                        description: Name is the object's name.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of secretRef and configMapRef
                                  rule: has(self.secretRef) != has(self.configMapRef)
                              clientCertSecretRef:
                                description: ClientCertSecretRef names a Secret of
                                  type kubernetes.io/tls, with tls.crt and tls.key.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                description: ServerName is the name that the certificate
                                  must carry. The default is the host that is dialled.
                                maxLength: 253
                                type: string
                              verify:
                                description: |-
                                  Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                                  only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                                  subject alternative names, such as the one that MySQL makes for itself.
                                enum:
                                - Full
                                - CA
                                type: string
                            type: object
                          topic:
                            description: Topic has the changes.
                            maxLength: 249
                            pattern: ^[-=:.%|\w]+$
                            type: string
                        required:
                        - nameServers
                        - topic
                        type: object
                      timeZone:
                        description: |-
                          TimeZone is that of Canal's JVM, such as UTC or Asia/Shanghai. Canal spells a TIMESTAMP in that zone, so a key can hold
                          one only if this is set.
                        maxLength: 64
                        type: string
                    required:
                    - database
                    - format
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of rocketMQ, rabbitMQ, pulsar and kafka
                      rule: '[has(self.rocketMQ), has(self.rabbitMQ), has(self.pulsar),
                        has(self.kafka)].exists_one(set, set)'
                    - message: timeZone is only for Canal, since Debezium publishes
                        UTC
                      rule: '!has(self.timeZone) || self.format == ''Canal'''
                type: object
                x-kubernetes-validations:
                - message: set mysql with its database, or stream
                  rule: has(self.stream) || has(self.mysql) && has(self.mysql.database)
                - message: set stream or shared, not both
                  rule: '!has(self.stream) || !has(self.shared)'
              stateID:
                description: |-
                  StateID names the checkpoint, lock and queue. The default is "<namespace>.<name>", so state survives deleting and
                  reapplying the policy. A new ID has no checkpoint, which is a gap.
                maxLength: 128
                pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                type: string
              strategy:
                default: {}
                description: Strategy says what a change does to its keys.
                properties:
                  maxDeletesPerSecond:
                    description: |-
                      MaxDeletesPerSecond caps the keys handled in a second, second deletes included. Changes beyond it wait in the
                      binlog and show as lag. Unset means no cap.
                    format: int32
                    maximum: 100000000
                    minimum: 1
                    type: integer
                  maxRefreshesPerSecond:
                    description: |-
                      MaxRefreshesPerSecond caps the values read from the source in a second under Refresh, second passes included. Values
                      beyond it are deleted instead. The default is 20000.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  secondDeleteDelay:
                    default: 1s
                    description: SecondDeleteDelay is the longest that the application
                      takes from its SELECT to its SET.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 1h, such as 500ms or
                        2s
                      rule: duration(self) >= duration('0s') && duration(self) <=
                        duration('1h')
                  type:
                    default: DoubleDelete
                    description: |-
                      Type is Delete, which deletes once the change is visible on the source; DoubleDelete, which deletes again later; or
                      Refresh, which is DoubleDelete except that it rewrites the rules' values from the current row.
                    enum:
                    - Delete
                    - DoubleDelete
                    - Refresh
                    type: string
                type: object
              suspend:
                description: |-
                  Suspend stops the workers, so the cache may go stale. They resume from the checkpoint, or sweep if the binlog no
                  longer reaches back to it.
                type: boolean
              sweep:
                default: {}
                description: Sweep paces the scans that follow a change whose rows
                  are unknown, and can ask for more of them.
                properties:
                  keysPerSecond:
                    description: |-
                      KeysPerSecond caps how many keys of the target are looked at in a second. Unset, a sweep paces itself: it takes at most two thirds of
                      a master's time, and makes 50000 deletes a second.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  onFirstStart:
                    description: OnFirstStart sweeps every rule when the policy first
                      starts, for a cache that may be stale already.
                    type: boolean
                  onRuleChange:
                    description: OnRuleChange sweeps a rule that an edit has added,
                      or has given other tables, keys, values or conditions.
                    type: boolean
                type: object
              syncer:
                default: {}
                description: Syncer sizes the pods that follow the binlog.
                properties:
                  embedded:
                    description: |-
                      Embedded is for retryWorker only. True runs a retry worker in each syncer's pod, so its replicas and resources are not
                      used. False gives it a Deployment of its own. Unset, the platform decides.
                    type: boolean
                  replicas:
                    default: 1
                    description: Replicas is the number of pods. A second syncer is
                      a hot standby; retry workers share the queue.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources replace the platform's defaults, one amount
                      at a time.
                    properties:
                      limits:
                        description: Limits are the most that the worker may use.
                          The Go collector is told the memory limit.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores, such as 250m or 2.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores, such as 250m, 2
                                or "0.5"
                              rule: string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes with a unit, such as 256Mi
                              or 1Gi.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                      requests:
                        description: Requests are what the scheduler reserves.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores, such as 250m or 2.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores, such as 250m, 2
                                or "0.5"
                              rule: string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes with a unit, such as 256Mi
                              or 1Gi.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: only the retry worker can be embedded; move embedded to
                    spec.retryWorker
                  rule: '!has(self.embedded)'
              target:
                description: Target is the cache that is kept true to the source.
                properties:
                  redis:
                    description: Redis is Redis 7 or later, or Valkey.
                    properties:
                      addresses:
                        description: |-
                          Addresses are host:port of the server, of the sentinels, or of some nodes of the cluster. Leave them out to take one
                          from the Secret, through secretRef.hostKey and secretRef.portKey.
                        items:
                          description: Address is host:port, or a host alone for the
                            server's usual port.
                          maxLength: 260
                          type: string
                          x-kubernetes-validations:
                          - message: must be host:port, such as db.shop.svc:3306 or
                              [fd00::1]:6379, with no scheme, user or path
                            rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                        maxItems: 32
                        type: array
                      database:
                        description: Database is the database number. A cluster has
                          only 0.
                        format: int32
                        maximum: 65535
                        minimum: 0
                        type: integer
                      mode:
                        default: Standalone
                        description: Mode is the topology.
                        enum:
                        - Standalone
                        - Sentinel
                        - Cluster
                        type: string
                      protect:
                        description: Protect lists globs of keys that are never touched,
                          whatever a rule produces.
                        items:
                          maxLength: 512
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                      secretRef:
                        description: SecretRef names the Secret with the password
                          and, for an ACL user, the user name.
                        properties:
                          hostKey:
                            description: HostKey is the key of the host, or of host:port,
                              when the policy gives no address. The default is "host".
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          passwordKey:
                            description: PasswordKey is the key of the password. The
                              default is "password". A Secret with only a host and
                              a port needs none.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          portKey:
                            description: |-
                              PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                              server's usual port.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          username:
                            description: Username is the user name, for a Secret that
                              holds only a password.
                            maxLength: 256
                            type: string
                          usernameKey:
                            description: UsernameKey is the key of the user name.
                              The default is "username".
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: give username or usernameKey, not both
                          rule: '!has(self.username) || !has(self.usernameKey)'
                      sentinel:
                        description: Sentinel is required in Sentinel mode.
                        properties:
                          masterName:
                            description: MasterName is the name under which the sentinels
                              monitor the master.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretRef:
                            description: SecretRef names the Secret with the sentinels'
                              own password, if they have one.
                            properties:
                              hostKey:
                                description: HostKey is the key of the host, or of
                                  host:port, when the policy gives no address. The
                                  default is "host".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                description: PasswordKey is the key of the password.
                                  The default is "password". A Secret with only a
                                  host and a port needs none.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                description: |-
                                  PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                                  server's usual port.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                description: Username is the user name, for a Secret
                                  that holds only a password.
                                maxLength: 256
                                type: string
                              usernameKey:
                                description: UsernameKey is the key of the user name.
                                  The default is "username".
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: give username or usernameKey, not both
                              rule: '!has(self.username) || !has(self.usernameKey)'
                        required:
                        - masterName
                        type: object
                      tls:
                        description: TLS encrypts and verifies connections, those
                          to sentinels too.
                        properties:
                          ca:
                            description: CA holds the authorities to trust. The default
                              is the public ones.
                            properties:
                              configMapRef:
                                description: ConfigMapRef names a ConfigMap.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              key:
                                default: ca.crt
                                description: Key is the key of the bundle.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              secretRef:
                                description: SecretRef names a Secret.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give exactly one of secretRef and configMapRef
                              rule: has(self.secretRef) != has(self.configMapRef)
                          clientCertSecretRef:
                            description: ClientCertSecretRef names a Secret of type
                              kubernetes.io/tls, with tls.crt and tls.key.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serverName:
                            description: ServerName is the name that the certificate
                              must carry. The default is the host that is dialled.
                            maxLength: 253
                            type: string
                          verify:
                            description: |-
                              Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                              only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                              subject alternative names, such as the one that MySQL makes for itself.
                            enum:
                            - Full
                            - CA
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: give addresses, or a secretRef whose Secret holds the
                        host
                      rule: has(self.addresses) && size(self.addresses) > 0 || has(self.secretRef)
                    - message: a Standalone Redis has one address; for several, set
                        mode to Sentinel or Cluster
                      rule: self.mode != 'Standalone' || !has(self.addresses) || size(self.addresses)
                        <= 1
                    - message: mode Sentinel and sentinel.masterName go together;
                        give both or neither
                      rule: (self.mode == 'Sentinel') == has(self.sentinel)
                    - message: a Redis Cluster has only database 0; remove database
                      rule: self.mode != 'Cluster' || !has(self.database) || self.database
                        == 0
                required:
                - redis
                type: object
              ttl:
                description: TTL is the lifetime of what unstale writes, and a backstop
                  on the rules' other keys. Unset, no lifetime is given.
                properties:
                  base:
                    description: Base is the mean lifetime.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 87600h, such as 10m
                      rule: duration(self) >= duration('1s') && duration(self) <=
                        duration('87600h')
                  jitterPercent:
                    default: 10
                    description: JitterPercent is how far a lifetime may lie from
                      Base, either way.
                    format: int32
                    maximum: 99
                    minimum: 0
                    type: integer
                required:
                - base
                type: object
            required:
            - rules
            - source
            - target
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is what the workers last reported. Until the operator
              has looked, observedGeneration is -1.
            properties:
              audit:
                description: Audit holds the auditor's findings for each rule.
                items:
                  description: AuditStatus is what the auditor has found of one rule,
                    since the leading syncer started.
                  properties:
                    checked:
                      description: Checked counts the cached values that were compared
                        with their rows.
                      format: int64
                      type: integer
                    lastStaleAt:
                      description: LastStaleAt is when the last stale value was found.
                      format: date-time
                      type: string
                    message:
                      description: Message says what the auditor cannot judge, and
                        why.
                      type: string
                    rule:
                      description: Rule is the rule's name.
                      type: string
                    stale:
                      description: Stale counts those that differed with no change
                        in flight. They were deleted.
                      format: int64
                      type: integer
                    unjudged:
                      description: Unjudged counts the cached values that were not
                        in the declared format. They were left.
                      format: int64
                      type: integer
                  required:
                  - checked
                  - rule
                  - stale
                  type: object
                type: array
              cascades:
                description: Cascades counts how the rows of unlogged cascades were
                  found since the leading syncer's process began. It is absent before
                  the first.
                properties:
                  fromParent:
                    description: FromParent counts those whose own values told all
                      the keys.
                    format: int64
                    type: integer
                  lookedBack:
                    description: LookedBack counts those whose children were read
                      from a snapshot.
                    format: int64
                    type: integer
                  swept:
                    description: Swept counts those that needed a sweep.
                    format: int64
                    type: integer
                required:
                - fromParent
                - lookedBack
                - swept
                type: object
              checkpoint:
                description: Checkpoint is the position from which a restart would
                  resume, shortened for people.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling, Stalled, Fresh, Lagging
                  and Degraded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dryRun:
                description: 'DryRun is true while spec.dryRun is in force: nothing
                  is deleted, and the counts say what would have been.'
                type: boolean
              failedDeletes:
                description: FailedDeletes counts the keys that Redis refused and
                  that are not yet gone.
                properties:
                  deadLettered:
                    description: DeadLettered is the number that used up their attempts.
                    format: int64
                    type: integer
                  retrying:
                    description: Retrying is the number in the retry queue.
                    format: int64
                    type: integer
                required:
                - deadLettered
                - retrying
                type: object
              findings:
                description: Findings are the first 32 results of the checks that
                  the syncer made when it began to lead, errors first.
                items:
                  description: Finding is one result of the checks that `unstale check`
                    makes, and that a syncer makes when it begins to lead.
                  properties:
                    message:
                      description: Message says what was found, and how to mend it.
                      type: string
                    reason:
                      description: Reason names the kind of finding.
                      type: string
                    rule:
                      description: Rule is the rule's name, if the finding is about
                        one.
                      type: string
                    severity:
                      description: Severity is Error or Warning.
                      type: string
                  required:
                  - message
                  - reason
                  - severity
                  type: object
                type: array
              handledRequests:
                additionalProperties:
                  type: string
                description: HandledRequests echoes the value of each request annotation
                  once the request has been taken up.
                type: object
              lag:
                description: Lag is the age of the oldest change committed on the
                  source that is neither applied nor queued.
                type: string
                x-kubernetes-validations:
                - message: must be a duration, such as 12ms
                  rule: duration(self) >= duration('0s')
              misses:
                description: Misses are the changes that could be neither handled
                  nor swept, until a person acknowledges them.
                items:
                  description: Miss says that some keys of a rule may be stale.
                  properties:
                    cause:
                      description: Cause is the latest reason.
                      type: string
                    rule:
                      description: Rule is the rule's name.
                      type: string
                    since:
                      description: Since is when the first one was noticed.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - rule
                  - since
                  type: object
                type: array
              observedAt:
                description: ObservedAt is when the figures were taken.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  speaks of.
                format: int64
                type: integer
              rules:
                description: Rules holds what each rule has done since the leading
                  syncer's process began.
                items:
                  description: RuleStatus says how fresh a rule's keys are, and counts
                    its first effects. Second deletes, replays and sweeps are not
                    counted.
                  properties:
                    deletes:
                      description: Deletes counts the effects that delete one key
                        or hash field. Each copy of a key is one more; its lease is
                        not.
                      format: int64
                      type: integer
                    effects:
                      description: Effects counts the deletes and other effects that
                        were carried out.
                      format: int64
                      type: integer
                    effectsPerMinute:
                      description: EffectsPerMinute counts those of the last minute.
                      format: int64
                      type: integer
                    found:
                      description: Found counts the deletes that found their key,
                        or the lease of a reader that was about to store it.
                      format: int64
                      type: integer
                    foundPercent:
                      description: FoundPercent is Found as a share of Deletes, rounded
                        up so that 0 means never. It is absent before the first delete.
                      format: int32
                      type: integer
                    message:
                      description: Message describes that cause.
                      type: string
                    name:
                      description: Name is the rule's name.
                      type: string
                    reason:
                      description: Reason is set unless staleness is zero, and names
                        the cause in one word.
                      type: string
                    staleness:
                      description: Staleness is that of the policy, for this rule
                        alone.
                      type: string
                    warning:
                      description: Warning is set while the rule is busy and has never
                        found a key. It names the likely cause.
                      type: string
                  required:
                  - deletes
                  - effects
                  - effectsPerMinute
                  - found
                  - name
                  type: object
                type: array
              staleness:
                description: |-
                  Staleness is the age of the oldest committed change whose keys may still lack their first effect, for any reason. An overdue
                  second delete counts from when it was due.
                type: string
                x-kubernetes-validations:
                - message: must be a duration, such as 12ms
                  rule: duration(self) >= duration('0s')
              startedAt:
                description: StartedAt is when the operator first saw a checkpoint.
                  From then on a missing checkpoint is a gap, and is swept.
                format: date-time
                type: string
              sweeps:
                description: Sweeps holds each rule's running sweep, or its last one.
                items:
                  description: SweepStatus is the progress of one rule's sweep.
                  properties:
                    ambiguous:
                      description: Ambiguous counts the keys that were left because
                        they may be somebody else's.
                      format: int64
                      type: integer
                    cause:
                      description: Cause is the latest reason for the sweep.
                      type: string
                    deleted:
                      description: Deleted counts the keys removed.
                      format: int64
                      type: integer
                    percent:
                      description: Percent estimates how much of the current pass
                        is done.
                      format: int32
                      type: integer
                    rule:
                      description: Rule is the rule's name. It is followed by /prefixes
                        for the scan that carries out the rule's deletePrefix effects.
                      type: string
                    startedAt:
                      description: StartedAt is when the first of the merged causes
                        was noticed.
                      format: date-time
                      type: string
                    state:
                      description: State is Running, Paused or Finished.
                      type: string
                  required:
                  - cause
                  - deleted
                  - percent
                  - rule
                  - startedAt
                  - state
                  type: object
                type: array
              unreadableMessages:
                description: |-
                  UnreadableMessages counts the messages of source.stream that could not be read, since the leading syncer's process began.
                  Each sweeps the keys that it may have touched.
                format: int64
                type: integer
              visibility:
                description: Visibility says whether the source confirms that a change
                  can be read before its keys are handled.
                type: string
              warmUps:
                description: WarmUps holds each rule's running warm-up, or its last
                  one.
                items:
                  description: WarmUpStatus is the progress of one rule's warm-up.
                  properties:
                    cause:
                      description: Cause is why it began.
                      type: string
                    percent:
                      description: Percent estimates how much is done, from the source's
                        own estimate of the table's size.
                      format: int32
                      type: integer
                    rows:
                      description: Rows counts the rows that have been read.
                      format: int64
                      type: integer
                    rule:
                      description: Rule is the rule's name.
                      type: string
                    startedAt:
                      description: StartedAt is when it began.
                      format: date-time
                      type: string
                    state:
                      description: State is Running or Finished.
                      type: string
                    stored:
                      description: Stored counts the keys that have been written.
                      format: int64
                      type: integer
                  required:
                  - cause
                  - percent
                  - rows
                  - rule
                  - startedAt
                  - state
                  - stored
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: sharedsources.unstale.dev
spec:
  group: unstale.dev
  names:
    kind: SharedSource
    listKind: SharedSourceList
    plural: sharedsources
    singular: sharedsource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.members
      name: Members
      type: integer
    - jsonPath: .status.membersBehind
      name: Behind
      type: integer
    - jsonPath: .status.streams
      name: Streams
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SharedSource is a MySQL server whose binlog a relay reads once,
          for the policies of the namespaces that it grants.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what the platform declares.
            properties:
              certSecretRef:
                description: |-
                  CertSecretRef names a Secret of type kubernetes.io/tls, with the certificate that the relay shows to its members. On a
                  cluster the default is a certificate that the operator makes, and hands to the members.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              grants:
                description: Grants say who gets the changes of which databases. An
                  edit reaches the running relay within a minute.
                items:
                  description: Grant gives the changes of some databases to whoever
                    proves one of its namespaces, or holds its token.
                  properties:
                    databases:
                      description: Databases are named exactly, with no wildcards.
                      items:
                        maxLength: 64
                        minLength: 1
                        type: string
                      maxItems: 256
                      minItems: 1
                      type: array
                    namespaceSelector:
                      description: NamespaceSelector adds the namespaces with these
                        labels. An empty selector matches all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    namespaces:
                      description: Namespaces are those whose policies get the databases.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 256
                      type: array
                    tokenSecretRef:
                      description: TokenSecretRef names a static token, for members
                        outside the cluster.
                      properties:
                        key:
                          default: token
                          description: Key is the key of the token.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - databases
                  type: object
                  x-kubernetes-validations:
                  - message: set namespaces, namespaceSelector or tokenSecretRef
                    rule: has(self.namespaces) || has(self.namespaceSelector) || has(self.tokenSecretRef)
                maxItems: 1024
                type: array
              maxCatchUpStreams:
                default: 4
                description: |-
                  MaxCatchUpStreams is how many binlog streams the relay may open beside the shared one, for members that are behind.
                  Further members take turns.
                format: int32
                maximum: 64
                minimum: 1
                type: integer
              mysql:
                description: MySQL is the server.
                properties:
                  address:
                    description: Address is host:port. Leave it out to take both from
                      the Secret. Members that name no address of their own use this
                      one.
                    maxLength: 260
                    type: string
                    x-kubernetes-validations:
                    - message: must be host:port, such as db.shop.svc:3306 or [fd00::1]:6379,
                        with no scheme, user or path
                      rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                  losslessFailover:
                    description: LosslessFailover is the policy's field of that name,
                      declared for all members.
                    type: boolean
                  secretRef:
                    description: SecretRef names the Secret with the relay's account,
                      which needs SELECT, REPLICATION SLAVE and REPLICATION CLIENT.
                    properties:
                      hostKey:
                        description: HostKey is the key of the host, or of host:port,
                          when the policy gives no address. The default is "host".
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      passwordKey:
                        description: PasswordKey is the key of the password. The default
                          is "password". A Secret with only a host and a port needs
                          none.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      portKey:
                        description: |-
                          PortKey is the key of the port, when the policy gives no address. The default is "port", and without that key the
                          server's usual port.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      username:
                        description: Username is the user name, for a Secret that
                          holds only a password.
                        maxLength: 256
                        type: string
                      usernameKey:
                        description: UsernameKey is the key of the user name. The
                          default is "username".
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: give username or usernameKey, not both
                      rule: '!has(self.username) || !has(self.usernameKey)'
                  tls:
                    description: TLS encrypts and verifies the relay's connections
                      to the server.
                    properties:
                      ca:
                        description: CA holds the authorities to trust. The default
                          is the public ones.
                        properties:
                          configMapRef:
                            description: ConfigMapRef names a ConfigMap.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          key:
                            default: ca.crt
                            description: Key is the key of the bundle.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          secretRef:
                            description: SecretRef names a Secret.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: give exactly one of secretRef and configMapRef
                          rule: has(self.secretRef) != has(self.configMapRef)
                      clientCertSecretRef:
                        description: ClientCertSecretRef names a Secret of type kubernetes.io/tls,
                          with tls.crt and tls.key.
                        properties:
                          name:
                            description: Name is the object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      serverName:
                        description: ServerName is the name that the certificate must
                          carry. The default is the host that is dialled.
                        maxLength: 253
                        type: string
                      verify:
                        description: |-
                          Verify is what the certificate must prove. Full, the default, needs a trusted authority and the server's name. CA needs
                          only the authority in ca, so it trusts every holder of a certificate from there. It is for a certificate without
                          subject alternative names, such as the one that MySQL makes for itself.
                        enum:
                        - Full
                        - CA
                        type: string
                    type: object
                required:
                - secretRef
                type: object
              plainText:
                description: PlainText turns TLS off between the relay and its members,
                  so their tokens and rows can be read on the way.
                type: boolean
              relay:
                default: {}
                description: Relay sizes the relay's pods.
                properties:
                  replicas:
                    default: 2
                    description: Replicas is the number of pods. One reads the binlog,
                      and the others stand by.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources replace the platform's defaults, one amount
                      at a time.
                    properties:
                      limits:
                        description: Limits are the most that the worker may use.
                          The Go collector is told the memory limit.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores, such as 250m or 2.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores, such as 250m, 2
                                or "0.5"
                              rule: string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes with a unit, such as 256Mi
                              or 1Gi.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                      requests:
                        description: Requests are what the scheduler reserves.
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
                            description: CPU is in cores, such as 250m or 2.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number of cores, such as 250m, 2
                                or "0.5"
                              rule: string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')
                          memory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Memory is in bytes with a unit, such as 256Mi
                              or 1Gi.
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                    type: object
                type: object
            required:
            - mysql
            type: object
            x-kubernetes-validations:
            - message: give certSecretRef or plainText, not both
              rule: '!has(self.certSecretRef) || !has(self.plainText) || !self.plainText'
          status:
            default:
              observedGeneration: -1
            description: Status is what the relay last reported. Until the operator
              has looked, observedGeneration is -1.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling, Stalled and Degraded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              members:
                description: Members counts the syncers that follow the relay.
                format: int32
                type: integer
              membersBehind:
                description: MembersBehind counts those of them that need a catch-up
                  stream.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  speaks of.
                format: int64
                type: integer
              streams:
                description: Streams counts the relay's binlog streams on the server.
                  It is 1 while all members are current.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator
  namespace: unstale-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator-self
  namespace: unstale-system
rules:
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - unstale-operator
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-commands
rules:
- apiGroups:
  - unstale.dev
  resources:
  - cacheconsistencypolicies
  verbs:
  - get
  - list
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - pods/portforward
  verbs:
  - get
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: unstale-edit
rules:
- apiGroups:
  - unstale.dev
  resources:
  - cacheconsistencypolicies
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator
rules:
- apiGroups:
  - unstale.dev
  resources:
  - cacheconsistencypolicies
  - sharedsources
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - unstale.dev
  resources:
  - cacheconsistencypolicies/status
  - cacheconsistencypolicies/finalizers
  - sharedsources/status
  - sharedsources/finalizers
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - update
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
- nonResourceURLs:
  - /openid/v1/jwks
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-share
rules:
- apiGroups:
  - unstale.dev
  resources:
  - sharedsources
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: unstale-view
rules:
- apiGroups:
  - unstale.dev
  resources:
  - cacheconsistencypolicies
  - cacheconsistencypolicies/status
  - sharedsources
  - sharedsources/status
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator-self
  namespace: unstale-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: unstale-operator-self
subjects:
- kind: ServiceAccount
  name: unstale-operator
  namespace: unstale-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unstale-operator
subjects:
- kind: ServiceAccount
  name: unstale-operator
  namespace: unstale-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator
  namespace: unstale-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: unstale
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: unstale
    spec:
      containers:
      - args:
        - operator
        - --leader-elect
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_MEMORY_LIMIT
          valueFrom:
            resourceFieldRef:
              divisor: "1"
              resource: limits.memory
        image: localhost/unstale:0.1.0
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 10
        name: operator
        ports:
        - containerPort: 8080
          name: http
        - containerPort: 8081
          name: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: unstale-operator
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: unstale
  name: unstale-operator
  namespace: unstale-system
