apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: shop, namespace: shop}
spec:
  placement: {clusterSelector: {matchExpressions: [{key: env, operator: Exists}]}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: weighted, namespace: shop}
spec:
  template:
    spec:
      replicas: 1
      selector: {matchLabels: {app: weighted}}
      template:
        metadata: {labels: {app: weighted}}
        spec: {containers: [{name: app, image: "example.com/weighted:1"}]}
  placement: {clusters: [{name: east}]}
  overrides:
  - {clusterName: east, clusterOverrides: [{path: /spec/replicas, value: 50}]}
---
apiVersion: scheduling.kubefed.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: weighted, namespace: shop}
spec:
  targetKind: FederatedDeployment
  totalReplicas: 12
  rebalance: true
  clusters: {east: {weight: 1}, west: {weight: 3}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: bounded, namespace: shop}
spec:
  template:
    spec:
      replicas: 1
      selector: {matchLabels: {app: bounded}}
      template:
        metadata: {labels: {app: bounded}}
        spec: {containers: [{name: app, image: "example.com/bounded:1"}]}
---
apiVersion: scheduling.kubefed.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: bounded, namespace: shop}
spec:
  targetKind: FederatedDeployment
  totalReplicas: 10
  clusters: {'*': {weight: 1, maxReplicas: 4}, edge: {minReplicas: 2, maxReplicas: 1}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: intersected, namespace: shop}
spec:
  template:
    spec:
      replicas: 1
      selector: {matchLabels: {app: intersected}}
      template:
        metadata: {labels: {app: intersected}}
        spec: {containers: [{name: app, image: "example.com/intersected:1"}]}
  placement: {clusterSelector: {matchLabels: {env: prod}}}
---
apiVersion: scheduling.kubefed.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: intersected, namespace: shop}
spec:
  targetKind: FederatedDeployment
  totalReplicas: 4
  intersectWithClusterSelector: true
  rebalanced: true
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: ignored, namespace: shop}
spec:
  template:
    spec:
      replicas: 1
      selector: {matchLabels: {app: ignored}}
      template:
        metadata: {labels: {app: ignored}}
        spec: {containers: [{name: app, image: "example.com/ignored:1"}]}
  placement: {clusters: [{name: west}, {name: east}]}
---
apiVersion: scheduling.kubefed.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: ignored, namespace: shop}
spec:
  targetKind: FederatedDeployment
  totalReplicas: 9
  intersectWithClusterSelector: true
