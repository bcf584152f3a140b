# For a host with the Prometheus Operator. List this folder beside its parent in an overlay: see docs/guides/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- pod-monitor.yaml
- alerts.yaml
configMapGenerator:
- name: shoal-dashboard
  namespace: shoal-system
  files: [shoal.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {app.kubernetes.io/name: shoal, grafana_dashboard: "1"}
