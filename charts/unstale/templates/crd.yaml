{{- /* A template, because Helm never upgrades what is in crds/. Removing the CRD would delete every policy, so it is kept. */}}
{{- if .Values.installCRD }}
{{- range list "files/crd.yaml" "files/crd-sharedsource.yaml" }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
