{{- define "unstale.labels" -}}
app.kubernetes.io/name: unstale
app.kubernetes.io/component: operator
{{- end }}

{{- define "unstale.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "unstale.subjects" -}}
subjects:
- kind: ServiceAccount
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
{{- end }}

{{/* What the operator may do in a namespace that it serves. Reading Secrets is not among it. */}}
{{- define "unstale.rules" -}}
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
{{- end }}
