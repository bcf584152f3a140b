apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shoal-view
  labels:
    app.kubernetes.io/name: shoal
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [shoal.dev]
  resources: [fleetdeployments, fleetreplicasets, fleetstatefulsets, fleetapplications, migrations]
  verbs: [get, list, watch]
- apiGroups: [shoal.dev]
  resources: [fleetdeployments/scale, fleetreplicasets/scale, fleetstatefulsets/scale]
  verbs: [get]
---
# Status is left out: the controller acts on what it recorded there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shoal-edit
  labels:
    app.kubernetes.io/name: shoal
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [shoal.dev]
  resources: [fleetdeployments, fleetreplicasets, fleetstatefulsets, fleetapplications, migrations]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [shoal.dev]
  resources: [fleetdeployments/scale, fleetreplicasets/scale, fleetstatefulsets/scale]
  verbs: [update, patch]
---
# MemberClusters are in no namespace, so this counts only in a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shoal-view-members
  labels:
    app.kubernetes.io/name: shoal
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [shoal.dev]
  resources: [memberclusters]
  verbs: [get, list, watch]
