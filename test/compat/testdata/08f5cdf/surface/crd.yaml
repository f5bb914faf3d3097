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
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              audit:
                properties:
                  keysPerSecond:
                    default: 10
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                type: object
              dryRun:
                type: boolean
              retry:
                default: {}
                properties:
                  deadLetters:
                    default: {}
                    properties:
                      disableRetry:
                        type: boolean
                      maxEntries:
                        default: 10000
                        format: int32
                        maximum: 50000
                        minimum: 1
                        type: integer
                      retryInterval:
                        default: 1m
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration from 1s to 24h, such as 1m
                          rule: duration(self) >= duration('1s') && duration(self)
                            <= duration('24h')
                    type: object
                  initialBackoff:
                    default: 100ms
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1ms to 1h, such as 100ms
                      rule: duration(self) >= duration('1ms') && duration(self) <=
                        duration('1h')
                  maxAttempts:
                    default: 16
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  maxBackoff:
                    default: 1m
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1ms to 1h, such as 1m
                      rule: duration(self) >= duration('1ms') && duration(self) <=
                        duration('1h')
                  queue:
                    default: {}
                    properties:
                      maxEntries:
                        default: 100000
                        format: int32
                        maximum: 10000000
                        minimum: 1
                        type: integer
                      rabbitMQ:
                        properties:
                          address:
                            maxLength: 260
                            type: string
                            x-kubernetes-validations:
                            - message: must be host:port, such as db.shop.svc:3306
                                or [fd00::1]:6379, with no scheme, user or path
                              rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                          secretRef:
                            properties:
                              hostKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                maxLength: 256
                                type: string
                              usernameKey:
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
                            properties:
                              ca:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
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
                                properties:
                                  name:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                maxLength: 253
                                type: string
                            type: object
                          vhost:
                            default: /
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - secretRef
                        type: object
                      redis:
                        properties:
                          addresses:
                            items:
                              maxLength: 260
                              type: string
                              x-kubernetes-validations:
                              - message: must be host:port, such as db.shop.svc:3306
                                  or [fd00::1]:6379, with no scheme, user or path
                                rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                            maxItems: 32
                            type: array
                          database:
                            format: int32
                            maximum: 65535
                            minimum: 0
                            type: integer
                          mode:
                            default: Standalone
                            enum:
                            - Standalone
                            - Sentinel
                            - Cluster
                            type: string
                          secretRef:
                            properties:
                              hostKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                maxLength: 256
                                type: string
                              usernameKey:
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
                            properties:
                              masterName:
                                maxLength: 256
                                minLength: 1
                                type: string
                              secretRef:
                                properties:
                                  hostKey:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  passwordKey:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  portKey:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  username:
                                    maxLength: 256
                                    type: string
                                  usernameKey:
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
                            properties:
                              ca:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  key:
                                    default: ca.crt
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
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
                                properties:
                                  name:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              serverName:
                                maxLength: 253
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
                properties:
                  replicas:
                    default: 1
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  resources:
                    properties:
                      limits:
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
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
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                      requests:
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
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
                items:
                  properties:
                    columns:
                      items:
                        maxLength: 64
                        minLength: 1
                        type: string
                      maxItems: 512
                      type: array
                    copies:
                      format: int32
                      maximum: 64
                      minimum: 0
                      type: integer
                    database:
                      maxLength: 64
                      type: string
                    effects:
                      items:
                        properties:
                          deleteField:
                            properties:
                              field:
                                maxLength: 4096
                                minLength: 1
                                type: string
                              key:
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - field
                            - key
                            type: object
                          deletePrefix:
                            properties:
                              prefix:
                                maxLength: 4096
                                minLength: 1
                                type: string
                            required:
                            - prefix
                            type: object
                          deleteTagged:
                            properties:
                              key:
                                maxLength: 4096
                                minLength: 1
                                type: string
                              members:
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - key
                            - members
                            type: object
                          publish:
                            properties:
                              channel:
                                maxLength: 4096
                                minLength: 1
                                type: string
                              message:
                                maxLength: 4096
                                minLength: 1
                                type: string
                              sweepMessage:
                                maxLength: 4096
                                type: string
                            required:
                            - channel
                            - message
                            type: object
                          raiseCounter:
                            properties:
                              key:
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
                      properties:
                        expectedKeys:
                          format: int32
                          maximum: 100000000
                          minimum: 1
                          type: integer
                        rowsPerSecond:
                          default: 10000
                          format: int32
                          maximum: 1000000
                          minimum: 1
                          type: integer
                      required:
                      - expectedKeys
                      type: object
                    keys:
                      items:
                        maxLength: 4096
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                    leases:
                      type: boolean
                    lookups:
                      items:
                        properties:
                          database:
                            maxLength: 64
                            type: string
                          effects:
                            items:
                              properties:
                                deleteField:
                                  properties:
                                    field:
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    key:
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - field
                                  - key
                                  type: object
                                deletePrefix:
                                  properties:
                                    prefix:
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                  required:
                                  - prefix
                                  type: object
                                deleteTagged:
                                  properties:
                                    key:
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    members:
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                  required:
                                  - key
                                  - members
                                  type: object
                                publish:
                                  properties:
                                    channel:
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    message:
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    sweepMessage:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - channel
                                  - message
                                  type: object
                                raiseCounter:
                                  properties:
                                    key:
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
                            items:
                              maxLength: 4096
                              minLength: 1
                              type: string
                            maxItems: 32
                            type: array
                          match:
                            additionalProperties:
                              type: string
                            maxProperties: 8
                            minProperties: 1
                            type: object
                          maxRows:
                            default: 10000
                            format: int32
                            maximum: 100000
                            minimum: 1
                            type: integer
                          table:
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
                      maxLength: 63
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9._-]*$
                      type: string
                    sweep:
                      properties:
                        disabled:
                          type: boolean
                        ownsPattern:
                          type: boolean
                        skipOnlineSchemaChange:
                          type: boolean
                      type: object
                    table:
                      maxLength: 64
                      minLength: 1
                      type: string
                    tablePattern:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    values:
                      items:
                        properties:
                          columns:
                            items:
                              maxLength: 64
                              minLength: 1
                              type: string
                            maxItems: 512
                            type: array
                          expression:
                            maxLength: 2048
                            type: string
                          format:
                            default: JSON
                            enum:
                            - JSON
                            - Hash
                            - Text
                            type: string
                          key:
                            maxLength: 4096
                            minLength: 1
                            type: string
                          list:
                            type: boolean
                          query:
                            maxLength: 8192
                            type: string
                          refresh:
                            enum:
                            - Always
                            - IfCached
                            - Never
                            type: string
                          rename:
                            additionalProperties:
                              type: string
                            maxProperties: 512
                            type: object
                          test:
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
                      properties:
                        rowsPerSecond:
                          default: 1000
                          format: int32
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        schedule:
                          maxLength: 128
                          type: string
                        where:
                          maxLength: 2048
                          type: string
                      type: object
                    when:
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
                properties:
                  mysql:
                    properties:
                      address:
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be host:port, such as db.shop.svc:3306 or
                            [fd00::1]:6379, with no scheme, user or path
                          rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                      database:
                        maxLength: 64
                        minLength: 1
                        type: string
                      losslessFailover:
                        type: boolean
                      readReplicas:
                        items:
                          properties:
                            address:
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
                        properties:
                          hostKey:
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          passwordKey:
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          portKey:
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          username:
                            maxLength: 256
                            type: string
                          usernameKey:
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
                        properties:
                          ca:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              key:
                                default: ca.crt
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              secretRef:
                                properties:
                                  name:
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
                            properties:
                              name:
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serverName:
                            maxLength: 253
                            type: string
                        type: object
                    required:
                    - database
                    - secretRef
                    type: object
                required:
                - mysql
                type: object
                x-kubernetes-validations:
                - message: set mysql with its database, or stream
                  rule: has(self.stream) || has(self.mysql) && has(self.mysql.database)
              stateID:
                maxLength: 128
                pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                type: string
              strategy:
                default: {}
                properties:
                  maxDeletesPerSecond:
                    format: int32
                    maximum: 100000000
                    minimum: 1
                    type: integer
                  maxRefreshesPerSecond:
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  secondDeleteDelay:
                    default: 1s
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 1h, such as 500ms or
                        2s
                      rule: duration(self) >= duration('0s') && duration(self) <=
                        duration('1h')
                  type:
                    default: DoubleDelete
                    enum:
                    - Delete
                    - DoubleDelete
                    - Refresh
                    type: string
                type: object
              suspend:
                type: boolean
              sweep:
                default: {}
                properties:
                  keysPerSecond:
                    default: 5000
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                type: object
              syncer:
                default: {}
                properties:
                  replicas:
                    default: 1
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  resources:
                    properties:
                      limits:
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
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
                            maxLength: 20
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an amount of memory, such as 256Mi
                                or 1Gi
                              rule: string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')
                        type: object
                      requests:
                        properties:
                          cpu:
                            anyOf:
                            - type: integer
                            - type: string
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
                - message: only the retry worker can be embedded; move embedded to spec.retryWorker
                  rule: '!has(self.embedded)'
              target:
                properties:
                  redis:
                    properties:
                      addresses:
                        items:
                          maxLength: 260
                          type: string
                          x-kubernetes-validations:
                          - message: must be host:port, such as db.shop.svc:3306 or
                              [fd00::1]:6379, with no scheme, user or path
                            rule: self.matches(r'^([-\w.]+|\[[\w:.]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?$')
                        maxItems: 32
                        type: array
                      database:
                        format: int32
                        maximum: 65535
                        minimum: 0
                        type: integer
                      mode:
                        default: Standalone
                        enum:
                        - Standalone
                        - Sentinel
                        - Cluster
                        type: string
                      protect:
                        items:
                          maxLength: 512
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                      secretRef:
                        properties:
                          hostKey:
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          passwordKey:
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          portKey:
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          username:
                            maxLength: 256
                            type: string
                          usernameKey:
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
                        properties:
                          masterName:
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretRef:
                            properties:
                              hostKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              passwordKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              portKey:
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              username:
                                maxLength: 256
                                type: string
                              usernameKey:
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
                        properties:
                          ca:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              key:
                                default: ca.crt
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              secretRef:
                                properties:
                                  name:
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
                            properties:
                              name:
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          serverName:
                            maxLength: 253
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
                properties:
                  base:
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 87600h, such as 10m
                      rule: duration(self) >= duration('1s') && duration(self) <=
                        duration('87600h')
                  jitterPercent:
                    default: 10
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
            properties:
              audit:
                items:
                  properties:
                    checked:
                      format: int64
                      type: integer
                    lastStaleAt:
                      format: date-time
                      type: string
                    message:
                      type: string
                    rule:
                      type: string
                    stale:
                      format: int64
                      type: integer
                    unjudged:
                      format: int64
                      type: integer
                  required:
                  - checked
                  - rule
                  - stale
                  type: object
                type: array
              checkpoint:
                type: string
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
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
                type: boolean
              failedDeletes:
                properties:
                  deadLettered:
                    format: int64
                    type: integer
                  retrying:
                    format: int64
                    type: integer
                required:
                - deadLettered
                - retrying
                type: object
              findings:
                items:
                  properties:
                    message:
                      type: string
                    reason:
                      type: string
                    rule:
                      type: string
                    severity:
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
                type: object
              lag:
                type: string
                x-kubernetes-validations:
                - message: must be a duration, such as 12ms
                  rule: duration(self) >= duration('0s')
              misses:
                items:
                  properties:
                    cause:
                      type: string
                    rule:
                      type: string
                    since:
                      format: date-time
                      type: string
                  required:
                  - cause
                  - rule
                  - since
                  type: object
                type: array
              observedAt:
                format: date-time
                type: string
              observedGeneration:
                format: int64
                type: integer
              rules:
                items:
                  properties:
                    deletes:
                      format: int64
                      type: integer
                    effects:
                      format: int64
                      type: integer
                    effectsPerMinute:
                      format: int64
                      type: integer
                    found:
                      format: int64
                      type: integer
                    foundPercent:
                      format: int32
                      type: integer
                    name:
                      type: string
                    warning:
                      type: string
                  required:
                  - deletes
                  - effects
                  - effectsPerMinute
                  - found
                  - name
                  type: object
                type: array
              startedAt:
                format: date-time
                type: string
              sweeps:
                items:
                  properties:
                    ambiguous:
                      format: int64
                      type: integer
                    cause:
                      type: string
                    deleted:
                      format: int64
                      type: integer
                    percent:
                      format: int32
                      type: integer
                    rule:
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                    state:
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
              visibility:
                type: string
              warmUps:
                items:
                  properties:
                    cause:
                      type: string
                    percent:
                      format: int32
                      type: integer
                    rows:
                      format: int64
                      type: integer
                    rule:
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                    state:
                      type: string
                    stored:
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
