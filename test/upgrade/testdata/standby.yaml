# A FleetDeployment in a, with Warm standby placeholders in b.
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: api, image: "example.com/api:1", resources: {requests: {cpu: 100m}}}]
  placement:
    clusters: [{name: a}, {name: b, tier: 1, standby: {mode: Warm}}]
