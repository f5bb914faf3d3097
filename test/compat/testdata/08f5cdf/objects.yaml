apiVersion: v1
data:
  _started: "true"
  acknowledge-misses: "1"
  pause-sweeps: "true"
  sweep: "2"
  sweep-rules: stock
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/component: requests
    app.kubernetes.io/managed-by: unstale-operator
    app.kubernetes.io/name: unstale
    unstale.dev/policy: shop
  name: shop-unstale
  namespace: shop
  ownerReferences:
  - apiVersion: unstale.dev/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CacheConsistencyPolicy
    name: shop
    uid: POLICY-UID
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    unstale.dev/applied: 990480b1c757a2fe/1
    unstale.dev/generation: POLICY-UID/1
    unstale.dev/platform: 0c6faf22afeb4516
  labels:
    app.kubernetes.io/component: retry-worker
    app.kubernetes.io/managed-by: unstale-operator
    app.kubernetes.io/name: unstale
    unstale.dev/policy: shop
  name: shop-retry-worker
  namespace: shop
  ownerReferences:
  - apiVersion: unstale.dev/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CacheConsistencyPolicy
    name: shop
    uid: POLICY-UID
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: retry-worker
      app.kubernetes.io/managed-by: unstale-operator
      app.kubernetes.io/name: unstale
      unstale.dev/policy: shop
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        unstale.dev/assignment: '{"version":1,"policy":{"metadata":{"name":"shop","namespace":"shop","uid":"POLICY-UID","generation":1,"creationTimestamp":"2026-12-27T13:30:41Z"},"spec":{"source":{"mysql":{"database":"shop","secretRef":{"name":"mysql","passwordKey":"secret"},"losslessFailover":true}},"target":{"redis":{"mode":"Standalone","secretRef":{"name":"redis"}}},"strategy":{"type":"Delete","secondDeleteDelay":"10ms"},"ttl":{"base":"100h0m0s","jitterPercent":1},"retry":{"maxAttempts":2,"initialBackoff":"10s","maxBackoff":"1m0s","queue":{"maxEntries":100000},"deadLetters":{"maxEntries":10000,"retryInterval":"1m0s","disableRetry":true}},"sweep":{"keysPerSecond":5000},"rules":[{"name":"product","table":"product","keys":["product:#{id}"],"leases":true,"copies":2,"filter":{"expectedKeys":40,"rowsPerSecond":10000}},{"name":"offer","table":"offer","effects":[{"deleteField":{"key":"prices","field":"#{id}"}},{"deleteTagged":{"key":"tag:#{id}","members":"page:*"}},{"raiseCounter":{"key":"generation:#{id}"}},{"deletePrefix":{"prefix":"offer:#{id}:view:"}},{"publish":{"channel":"offers","message":"#{id}","sweepMessage":"all"}}],"lookups":[{"table":"product","match":{"id":"id"},"keys":["teaser:#{id}"],"maxRows":10000}],"columns":["version"],"when":"id
          \u003e 0"},{"name":"order","tablePattern":"order_[0-9]+","keys":["order:#{id}"],"sweep":{"skipOnlineSchemaChange":true}},{"name":"item","table":"item","keys":["item:#{id}"]},{"name":"coupon","database":"shop","table":"coupon","keys":["coupon:#{id}"]},{"name":"account","table":"account","keys":["account:#{id}"],"sweep":{"disabled":true}},{"name":"member","table":"member","values":[{"key":"member:#{name}","format":"Hash","columns":["name"],"rename":{"name":"login"}}],"warmUp":{"rowsPerSecond":1000}},{"name":"stock","table":"stock","values":[{"key":"stock:#{sku}","format":"Text","expression":"string(amount)"}],"warmUp":{"where":"amount
          \u003e 0","rowsPerSecond":10}}],"syncer":{"replicas":1},"retryWorker":{"replicas":1}}}}'
        unstale.dev/generation: POLICY-UID/1
        unstale.dev/policy: shop
      labels:
        app.kubernetes.io/component: retry-worker
        app.kubernetes.io/managed-by: unstale-operator
        app.kubernetes.io/name: unstale
        unstale.dev/policy: shop
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - retry-worker
        - --config
        - /etc/unstale
        - --listen
        - :8080
        env:
        - name: GOMEMLIMIT
          value: "429496720"
        image: unstale:08f5cdf
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: http
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 10
        name: worker
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: http
            scheme: HTTP
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 2
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/unstale/assignment
          name: assignment
          readOnly: true
        - mountPath: /etc/unstale/live
          name: live
          readOnly: true
        - mountPath: /etc/unstale/secrets/redis
          name: secret-0
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: retry-worker
            app.kubernetes.io/managed-by: unstale-operator
            app.kubernetes.io/name: unstale
            unstale.dev/policy: shop
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['unstale.dev/assignment']
            path: assignment.json
        name: assignment
      - configMap:
          defaultMode: 420
          name: shop-unstale
          optional: false
        name: live
      - name: secret-0
        secret:
          defaultMode: 420
          optional: true
          secretName: redis
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    unstale.dev/applied: d6638f6f2a598f9e/1
    unstale.dev/generation: POLICY-UID/1
    unstale.dev/platform: 0c6faf22afeb4516
  labels:
    app.kubernetes.io/component: syncer
    app.kubernetes.io/managed-by: unstale-operator
    app.kubernetes.io/name: unstale
    unstale.dev/policy: shop
  name: shop-syncer
  namespace: shop
  ownerReferences:
  - apiVersion: unstale.dev/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: CacheConsistencyPolicy
    name: shop
    uid: POLICY-UID
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: syncer
      app.kubernetes.io/managed-by: unstale-operator
      app.kubernetes.io/name: unstale
      unstale.dev/policy: shop
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        unstale.dev/assignment: '{"version":1,"policy":{"metadata":{"name":"shop","namespace":"shop","uid":"POLICY-UID","generation":1,"creationTimestamp":"2026-12-27T13:30:41Z"},"spec":{"source":{"mysql":{"database":"shop","secretRef":{"name":"mysql","passwordKey":"secret"},"losslessFailover":true}},"target":{"redis":{"mode":"Standalone","secretRef":{"name":"redis"}}},"strategy":{"type":"Delete","secondDeleteDelay":"10ms"},"ttl":{"base":"100h0m0s","jitterPercent":1},"retry":{"maxAttempts":2,"initialBackoff":"10s","maxBackoff":"1m0s","queue":{"maxEntries":100000},"deadLetters":{"maxEntries":10000,"retryInterval":"1m0s","disableRetry":true}},"sweep":{"keysPerSecond":5000},"rules":[{"name":"product","table":"product","keys":["product:#{id}"],"leases":true,"copies":2,"filter":{"expectedKeys":40,"rowsPerSecond":10000}},{"name":"offer","table":"offer","effects":[{"deleteField":{"key":"prices","field":"#{id}"}},{"deleteTagged":{"key":"tag:#{id}","members":"page:*"}},{"raiseCounter":{"key":"generation:#{id}"}},{"deletePrefix":{"prefix":"offer:#{id}:view:"}},{"publish":{"channel":"offers","message":"#{id}","sweepMessage":"all"}}],"lookups":[{"table":"product","match":{"id":"id"},"keys":["teaser:#{id}"],"maxRows":10000}],"columns":["version"],"when":"id
          \u003e 0"},{"name":"order","tablePattern":"order_[0-9]+","keys":["order:#{id}"],"sweep":{"skipOnlineSchemaChange":true}},{"name":"item","table":"item","keys":["item:#{id}"]},{"name":"coupon","database":"shop","table":"coupon","keys":["coupon:#{id}"]},{"name":"account","table":"account","keys":["account:#{id}"],"sweep":{"disabled":true}},{"name":"member","table":"member","values":[{"key":"member:#{name}","format":"Hash","columns":["name"],"rename":{"name":"login"}}],"warmUp":{"rowsPerSecond":1000}},{"name":"stock","table":"stock","values":[{"key":"stock:#{sku}","format":"Text","expression":"string(amount)"}],"warmUp":{"where":"amount
          \u003e 0","rowsPerSecond":10}}],"syncer":{"replicas":1},"retryWorker":{"replicas":1}}}}'
        unstale.dev/generation: POLICY-UID/1
        unstale.dev/policy: shop
      labels:
        app.kubernetes.io/component: syncer
        app.kubernetes.io/managed-by: unstale-operator
        app.kubernetes.io/name: unstale
        unstale.dev/policy: shop
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - syncer
        - --config
        - /etc/unstale
        - --listen
        - :8080
        env:
        - name: GOMEMLIMIT
          value: "429496720"
        image: unstale:08f5cdf
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: http
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 10
        name: worker
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /readyz
            port: http
            scheme: HTTP
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 2
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/unstale/assignment
          name: assignment
          readOnly: true
        - mountPath: /etc/unstale/live
          name: live
          readOnly: true
        - mountPath: /etc/unstale/secrets/mysql
          name: secret-0
          readOnly: true
        - mountPath: /etc/unstale/secrets/redis
          name: secret-1
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: syncer
            app.kubernetes.io/managed-by: unstale-operator
            app.kubernetes.io/name: unstale
            unstale.dev/policy: shop
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['unstale.dev/assignment']
            path: assignment.json
        name: assignment
      - configMap:
          defaultMode: 420
          name: shop-unstale
          optional: false
        name: live
      - name: secret-0
        secret:
          defaultMode: 420
          optional: true
          secretName: mysql
      - name: secret-1
        secret:
          defaultMode: 420
          optional: true
          secretName: redis
