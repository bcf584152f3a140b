{{- range $path, $_ := .Files.Glob "{rbac/*.yaml,controller/disruption-budget.yaml}" }}
---
{{ $.Files.Get $path }}
{{- end }}
