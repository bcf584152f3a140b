apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      serviceAccountName: api
      imagePullSecrets: [{name: db}]
      topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, maxSkew: 1, labelSelector: {matchLabels: {app: api}}}]
      initContainers: [{name: wait, image: example.com/api:1, env: [{name: A, valueFrom: {configMapKeyRef: {name: api, key: A}}}]}]
      containers:
      - name: api
        image: example.com/api:1
        envFrom: [{configMapRef: {name: api}}, {secretRef: {name: db}}]
        env: [{name: KEPT, value: "1"}]
        ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]
      volumes: [{name: settings, configMap: {name: api}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: api
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: example.com/db:1}], volumes: [{name: keys, secret: {secretName: db}}]}
  volumeClaimTemplates: [{metadata: {name: data}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: api}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec: {selector: {app: api}, ports: [{name: http, port: 80, protocol: TCP}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: api}}}
