# in: document 1, items[3]: ConfigMap shop/kube-root-ca.crt: metadata.name: left out, because its content belongs to the cluster that it came from
# in: document 1, items[2]: ReplicaSet shop/web-7d9c: metadata.ownerReferences: left out, because Deployment web makes it
# in: document 1, items[0]: StatefulSet shop/db: spec.updateStrategy.rollingUpdate.maxUnavailable: left out, because Shoal replaces one ordinal at a time
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: shop
spec:
  ports:
  - port: 5432
---
apiVersion: shoal.dev/v1
kind: FleetStatefulSet
metadata:
  name: db
  namespace: shop
  labels:
    app: db
spec:
  replicas: 3
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      containers:
      - name: app
        image: example.com/db:1
  serviceName: db
  updateStrategy:
    rollingUpdate:
      partition: 0
    type: RollingUpdate
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
