apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "example.com/web:1", args: [--a, --b], envFrom: [{configMapRef: {name: settings}}]}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {app.yaml: "db: {host: a, port: 1}"}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  propagateDeps: true
  placement: {clusterAffinity: {clusterNames: [east, west]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata: {name: mirror}
spec:
  targetCluster: {exclude: [west]}
  overriders: {imageOverrider: [{component: Registry, operator: replace, value: mirror.example.com}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: web, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  overrideRules:
  - targetCluster: {clusterNames: [east, west]}
    overriders:
      plaintext: [{path: /metadata/labels/a, operator: replace, value: c}]
      labelsOverrider: [{operator: add, value: {a: b, example.com/team: x}}, {operator: remove, value: {absent: ""}}]
      imageOverrider: [{component: Tag, operator: add, value: -slim}]
  - targetCluster: {clusterNames: [west]}
    overriders:
      argsOverrider: [{containerName: app, operator: remove, value: [--a]}, {containerName: app, operator: add, value: [--c]}]
      commandOverrider: [{containerName: app, operator: add, value: [serve]}]
      plaintext: [{path: /spec/replicas, operator: replace, value: 5}]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: settings, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]
  overrideRules:
  - targetCluster: {labelSelector: {matchLabels: {env: prod}}}
    overriders: {fieldOverrider: [{fieldPath: /data/app.yaml, yaml: [{subPath: /db/host, operator: replace, value: b}]}]}
