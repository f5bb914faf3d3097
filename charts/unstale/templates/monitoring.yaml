{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "unstale.labels" . | fromYaml) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- if .Values.namespaces }}
    matchNames: {{ append .Values.namespaces .Release.Namespace | uniq | toJson }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: unstale
    matchExpressions:
    - {key: app.kubernetes.io/component, operator: NotIn, values: [operator]}
  podMetricsEndpoints:
  - port: http
    relabelings:
    - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: component}
    - {sourceLabels: [__meta_kubernetes_pod_annotation_unstale_dev_policy], targetLabel: policy}
    - {sourceLabels: [__meta_kubernetes_pod_annotation_unstale_dev_shared_source], targetLabel: shared_source}
---
# The operator's series name each policy's namespace themselves. A tenant's pod is not trusted to, so this is a PodMonitor apart.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "unstale.labels" . | fromYaml) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "unstale.labels" . | nindent 6 }}
  podMetricsEndpoints:
  - port: http
    honorLabels: true
    relabelings:
    - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: component}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "unstale.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
{{- $alerts := .Files.Get "files/alerts.yaml" }}
{{- with .Values.prometheusRule.runbookURL }}
{{- $alerts = regexReplaceAllLiteral "runbook_url: [^#]*" $alerts (printf "runbook_url: %s" .) }}
{{- end }}
spec: {{- $alerts | nindent 2 }}
{{- end }}
