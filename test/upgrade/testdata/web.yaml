# A FleetDeployment with each kind of override and of dependency.
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata: {name: web}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: example.com/web:1
        env: [{name: REGION, value: default}]
        envFrom: [{configMapRef: {name: web}}, {secretRef: {name: web}}]
        resources: {requests: {cpu: 100m}}
  dependencies:
    include:
    - {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, name: web}
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, name: web}
  overrides:
  - clusters: [a]
    merge: {spec: {template: {spec: {containers: [{name: web, env: [{name: REGION, value: a}]}]}}}}
  - clusters: [b]
    patch: [{op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 200m}]
  - clusters: [b]
    imageRegistry: mirror.example.com
  - clusters: [a]
    target: {kind: Service, name: web-node-port}
    merge: {spec: {ports: [{port: 80, nodePort: 30080}]}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-node-port}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-load-balancer}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: web}, ports: [{port: 80, nodePort: 30007}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-headless}
spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {COLOR: blue}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {PASSWORD: example}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec: {podSelector: {matchLabels: {app: web}}, ingress: [{}]}
