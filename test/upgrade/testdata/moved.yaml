# A FleetDeployment that a Migration takes away from its weights.
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata: {name: moved}
spec:
  replicas: 4
  selector: {matchLabels: {app: moved}}
  template:
    metadata: {labels: {app: moved}}
    spec:
      containers: [{name: moved, image: "example.com/moved:1"}]
  placement:
    rebalance: false
    clusters: [{name: a}, {name: b}]
