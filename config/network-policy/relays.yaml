# For the namespace of a SharedSource, if it denies all traffic by default. It lets the operator and Prometheus read the
# relays, lets the syncers of any namespace reach them, and lets the relays reach DNS and MySQL. The grants decide what a
# syncer gets. Change the two namespaces and MySQL's port to yours, and narrow the last rule with `to`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: unstale-relays
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/managed-by: unstale-operator, app.kubernetes.io/component: relay}
  policyTypes: [Ingress, Egress]
  ingress:
  - from:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/name: unstale, app.kubernetes.io/component: syncer}
    ports:
    - {port: 8443, protocol: TCP}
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
  - ports:
    - {port: 3306, protocol: TCP}
