{{- /*
What `helm uninstall` leaves: deleting the CRDs along with the controller would leave every workload's finalizer stuck.
A release in shoal-system has that namespace already.
*/}}
{{- $files := ternary "crd/*.yaml" "{crd/*.yaml,namespace.yaml}" (eq .Release.Namespace "shoal-system") }}
{{- range $path, $_ := .Files.Glob $files }}
{{- $object := $.Files.Get $path | fromYaml }}
{{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ toYaml $object }}
{{- end }}
