apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels: {{- include "unstale.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [unstale.dev]
  resources: [cacheconsistencypolicies, cacheconsistencypolicies/status, sharedsources, sharedsources/status]
  verbs: [get, list, watch]
---
# Status is left out: only the operator writes it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-edit
  labels: {{- include "unstale.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [unstale.dev]
  resources: [cacheconsistencypolicies]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Aggregated to no role: a SharedSource decides who sees which rows. Bind it to the platform team.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-share
  labels: {{- include "unstale.labels" . | nindent 4 }}
rules:
- apiGroups: [unstale.dev]
  resources: [sharedsources]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# For a RoleBinding: lets a person run unstale's commands through a policy's workers, with no right to read Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-commands
  labels: {{- include "unstale.labels" . | nindent 4 }}
rules:
- apiGroups: [unstale.dev]
  resources: [cacheconsistencypolicies]
  verbs: [get, list]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/portforward]
  verbs: [get, create]
