{{- if .Values.monitoring.enabled }}
{{- range $path, $_ := .Files.Glob "monitoring/{alerts,pod-monitor}.yaml" }}
{{- $object := $.Files.Get $path | fromYaml }}
{{- $_ := merge $object.metadata.labels $.Values.monitoring.labels }}
---
{{ toYaml $object }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shoal-dashboard
  namespace: shoal-system
  labels: {app.kubernetes.io/name: shoal, grafana_dashboard: "1"}
data:
  shoal.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
