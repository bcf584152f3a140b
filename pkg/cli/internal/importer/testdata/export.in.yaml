apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: db
    namespace: shop
    uid: 5d0c
    resourceVersion: "41"
    generation: 2
    creationTimestamp: "2026-01-02T03:04:05Z"
    managedFields: [{manager: kubectl}]
    labels: {app: db, kubefed.io/managed: "true"}
    annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  spec:
    replicas: 3
    serviceName: db
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0, maxUnavailable: 2}}
    selector: {matchLabels: {app: db}}
    template:
      metadata: {creationTimestamp: null, labels: {app: db}}
      spec: {containers: [{name: app, image: example.com/db:1}]}
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, creationTimestamp: null}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      status: {phase: Pending}
  status: {replicas: 3}
- apiVersion: v1
  kind: Service
  metadata: {name: db, namespace: shop, uid: 77aa}
  spec: {clusterIP: 10.96.0.7, clusterIPs: [10.96.0.7], ports: [{port: 5432}]}
  status: {loadBalancer: {}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-7d9c
    namespace: shop
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: 0b1e, controller: true}]
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: kube-root-ca.crt, namespace: shop, uid: 19fe}
