# KEDA, on the host, scales a FleetDeployment by a Prometheus query. This example has not been run with KEDA.
# The workload leaves out replicas, so that applying it again does not undo the autoscaler's count.
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
      - name: worker
        image: example.com/worker:1
        resources:
          requests: {cpu: 100m}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: shoal.dev/v1, kind: FleetDeployment, name: worker}
  minReplicaCount: 2
  maxReplicaCount: 60
  triggers:
  - type: prometheus
    # Value, and the cpu and memory triggers, need the pods, which are not on the host.
    metricType: AverageValue
    metadata:
      serverAddress: http://prometheus.monitoring.svc:9090
      query: sum(queue_waiting_jobs{queue="orders"})  # of the whole fleet
      threshold: "10"                                 # for each replica
