# Generated from charts/unstale by make generate.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unstale-operator
  namespace: unstale-system
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: unstale
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: unstale
    spec:
      serviceAccountName: unstale-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: "localhost/unstale:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - operator
        - --leader-elect
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_MEMORY_LIMIT
          valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
        ports:
        - {name: http, containerPort: 8080}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 3
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 10
          failureThreshold: 6
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
# The leader's lease is installed with the operator, so that it is also removed with it.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: unstale-operator
  namespace: unstale-system
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
