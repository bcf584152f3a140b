apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shoal
  namespace: shoal-system
  labels: {app.kubernetes.io/name: shoal}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: shoal}
