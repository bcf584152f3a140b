# Twelve replicas at 3:2:1. Without its placement this is a plain Deployment but for the first two lines.
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: web
spec:
  replicas: 12
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: nginx:1.29
        resources:
          requests: {cpu: 500m}
  placement:
    clusters:
    - {name: east, weight: 3}
    - {name: west, weight: 2}
    - {name: north, weight: 1}
