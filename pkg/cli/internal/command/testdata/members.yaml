apiVersion: shoal.dev/v1
kind: MemberCluster
metadata:
  name: east
  labels:
    topology.kubernetes.io/region: us-east
spec:
  kubeconfigSecretRef: {name: east}
  allowedNamespaces: [shop]
---
apiVersion: shoal.dev/v1
kind: MemberCluster
metadata:
  name: north
spec:
  kubeconfigSecretRef: {name: north}
  allowedNamespaces: [shop]
---
apiVersion: shoal.dev/v1
kind: MemberCluster
metadata:
  name: west
spec:
  kubeconfigSecretRef: {name: west}
  allowedNamespaces: ["*"]
