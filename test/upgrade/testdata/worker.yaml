# A FleetReplicaSet. Its odd count makes it show a change in how ties are broken.
apiVersion: shoal.dev/v1
kind: FleetReplicaSet
metadata: {name: worker}
spec:
  replicas: 3
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: worker, image: "example.com/worker:1"}]
