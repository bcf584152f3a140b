apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: queue, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec: {containers: [{name: app, image: "example.com/queue:1"}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: queue, namespace: shop}
spec:
  scaleTargetRef: {kind: ReplicaSet, name: queue}
  triggers: [{type: kafka}, {type: kafka, metricType: Value}, {type: cpu}]
