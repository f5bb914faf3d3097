# For a tenant's namespace that denies all traffic by default. It lets the operator and Prometheus read the workers, and
# lets the workers reach DNS, a SharedSource's relay, MySQL, Redis and RabbitMQ. Change the two namespaces and the ports to
# yours, add those of any other broker, and narrow the last rule with `to`. Servers that run in this namespace need an
# ingress rule of their own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: unstale-workers
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: unstale-operator
    matchExpressions:
    - {key: app.kubernetes.io/component, operator: NotIn, values: [relay]}
  policyTypes: [Ingress, Egress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: unstale-system}
      podSelector:
        matchLabels: {app.kubernetes.io/name: unstale, app.kubernetes.io/component: operator}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
    ports:
    - {port: 8080, protocol: TCP}
  egress:
  - ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
  - to:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/name: unstale, app.kubernetes.io/component: relay}
    ports:
    - {port: 8443, protocol: TCP}
  - ports:
    - {port: 3306, protocol: TCP}
    - {port: 6379, protocol: TCP}
    - {port: 26379, protocol: TCP}
    - {port: 5671, protocol: TCP}
    - {port: 5672, protocol: TCP}
