apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: web
  namespace: shop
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
        image: web:1
        resources:
          requests: {cpu: 500m}
  placement:
    clusters:
    - {name: east, weight: 3}
    - {name: west, weight: 2}
    - {name: north}
---
apiVersion: shoal.dev/v1
kind: FleetStatefulSet
metadata:
  name: db
  namespace: shop
spec:
  replicas: 5
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - {name: db, image: "db:1"}
  placement:
    clusters:
    - {name: east, weight: 3}
    - {name: west, weight: 2}
