apiVersion: v1
kind: ServiceAccount
metadata:
  name: store
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: store
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [stock]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: store
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: store}
subjects:
- {kind: ServiceAccount, name: store, namespace: {{ .Release.Namespace | quote }}}
