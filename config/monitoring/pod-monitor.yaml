apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: shoal
  namespace: shoal-system
  labels: {app.kubernetes.io/name: shoal}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: shoal}
  podMetricsEndpoints:
  - port: metrics
    interval: 30s
    # Or a workload's namespace label would be renamed, in favour of the controller's.
    honorLabels: true
