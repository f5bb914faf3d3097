# Generated from charts/unstale by make generate.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unstale-operator
  namespace: unstale-system
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstale-operator
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
rules:
- apiGroups: [unstale.dev]
  resources: [cacheconsistencypolicies, sharedsources]
  verbs: [get, list, watch]
- apiGroups: [unstale.dev]
  resources: [cacheconsistencypolicies/status, cacheconsistencypolicies/finalizers, sharedsources/status, sharedsources/finalizers]
  verbs: [update]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get, list, watch, create, update]
# For the key of a relay's certificate, which the operator cannot read back.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
# A patched annotation makes the kubelet refresh a worker's mounts at once.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# For a grant's namespaceSelector.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
# The public keys with which a relay verifies its members. Most clusters let every service account read them.
- nonResourceURLs: [/openid/v1/jwks]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unstale-operator
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unstale-operator
subjects:
- kind: ServiceAccount
  name: unstale-operator
  namespace: unstale-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: unstale-operator-self
  namespace: unstale-system
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [unstale-operator]
  verbs: [get, update]
# Argo CD leaves Leases out of what it installs. RBAC cannot narrow create to one name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# The workers get the image of the operator's own pod.
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: unstale-operator-self
  namespace: unstale-system
  labels:
    app.kubernetes.io/name: unstale
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: unstale-operator-self
subjects:
- kind: ServiceAccount
  name: unstale-operator
  namespace: unstale-system
