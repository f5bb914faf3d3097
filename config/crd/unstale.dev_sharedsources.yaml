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
