# Five ordinals at 3:2: db-0 to db-2 run in east, db-3 and db-4 in west. The Service is copied along.
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  clusterIP: None
  selector: {app: db}
  ports:
  - {name: db, port: 6379}
---
apiVersion: shoal.dev/v1
kind: FleetStatefulSet
metadata:
  name: db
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
      - name: db
        image: valkey/valkey:8
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
  placement:
    clusters:
    - {name: east, weight: 3}
    - {name: west, weight: 2}
