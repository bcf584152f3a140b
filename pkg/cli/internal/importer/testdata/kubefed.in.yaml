apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: shop, namespace: shop}
spec:
  placement: {clusterSelector: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: a}}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: east, namespace: kube-federation-system, labels: {env: prod}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: same, namespace: shop, annotations: {kubefed.io/orphan: "true"}}
spec:
  template:
    metadata: {labels: {app.kubernetes.io/instance: same, tier: front}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: same}}
      template:
        metadata: {labels: {app: same}}
        spec: {containers: [{name: app, image: "example.com/same:1", envFrom: [{configMapRef: {name: settings}}]}]}
  placement: {clusters: [{name: west}, {name: east}]}
  retainReplicas: true
  overrides:
  - clusterName: east
    clusterOverrides: &changes
    - {path: /spec/template/spec/containers/0/imagePullPolicy, value: Always}
    - {path: /metadata/labels, value: {tier: back}}
    - {path: /spec/selector/matchLabels/app, value: other}
  - {clusterName: west, clusterOverrides: *changes}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedConfigMap
metadata: {name: settings, namespace: shop}
spec:
  template: {data: {colour: red}, metadata: {annotations: {a: b}}}
  placement: {clusters: [{name: east}]}
  overrides: [{clusterName: east, clusterOverrides: [{path: /data/colour, value: blue}]}]
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedSecret
metadata: {name: spare, namespace: shop}
spec:
  template: {stringData: {a: b}}
  placement: {clusters: [{name: west}, {name: east}]}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedServiceAccount
metadata: {name: stray, namespace: shop}
spec:
  placement: {clusters: [{name: edge}]}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedJob
metadata: {name: once, namespace: shop}
spec:
  placement: {clusters: [{name: west}, {name: east}]}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: counts, namespace: shop}
spec:
  template:
    spec:
      replicas: 2
      selector: {matchLabels: {app: counts}}
      template:
        metadata: {labels: {app: counts}}
        spec: {containers: [{name: app, image: "example.com/counts:1"}]}
  placement: {clusters: [{name: west}, {name: east}]}
  overrides:
  - {clusterName: west, clusterOverrides: [{path: /spec/replicas, value: 7}]}
  - {clusterName: edge, clusterOverrides: [{path: /spec/replicas, value: 9}]}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedReplicaSet
metadata: {name: selected, namespace: shop}
spec:
  template:
    spec:
      replicas: 2
      selector: {matchLabels: {app: selected}}
      template:
        metadata: {labels: {app: selected}}
        spec: {containers: [{name: app, image: "example.com/selected:1"}]}
  placement: {clusterSelector: {matchLabels: {env: prod}}}
  overrides:
  - {clusterName: west, clusterOverrides: [{path: /spec/replicas, value: 4}]}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: nowhere, namespace: shop}
spec:
  template:
    spec:
      replicas: 2
      selector: {matchLabels: {app: nowhere}}
      template:
        metadata: {labels: {app: nowhere}}
        spec: {containers: [{name: app, image: "example.com/nowhere:1"}]}
  placement: {clusters: [], clusterSelector: {}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedStatefulSet
metadata: {name: store, namespace: shop}
spec:
  template:
    spec:
      replicas: 2
      selector: {matchLabels: {app: store}}
      template:
        metadata: {labels: {app: store}}
        spec: {containers: [{name: app, image: "example.com/store:1"}]}
  placement: {clusters: [{name: west}, {name: east}]}
