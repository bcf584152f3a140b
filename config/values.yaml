# The controller's image. Required: none is published, and `make image` builds one.
image: ""
imagePullSecrets: []

# One replica leads, and the others stand by.
replicas: 2
# Flags of `shoal controller`, such as --mass-failure-hold=10m.
args: []
env: []
# Merged into those of controller/deployment.yaml.
resources: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

monitoring:
  # Adds a PodMonitor and a PrometheusRule, which need the Prometheus Operator, and the Grafana dashboard.
  enabled: false
  # For the first two: those that your Prometheus selects, such as release: kube-prometheus-stack.
  labels: {}
