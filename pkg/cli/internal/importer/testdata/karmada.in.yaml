apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: all}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  priority: 9
  placement: {clusterAffinity: {exclude: [edge]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fallback, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: fallback}}
  template:
    metadata: {labels: {app: fallback}}
    spec: {containers: [{name: app, image: "example.com/fallback:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: weighted, namespace: shop, labels: {tier: front}}
spec:
  replicas: 12
  selector: {matchLabels: {app: weighted}}
  template:
    metadata: {labels: {app: weighted}}
    spec: {containers: [{name: app, image: "example.com/weighted:1"}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: by-label, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {tier: front}}}]
  placement: {}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: weighted, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: weighted}]
  preserveResourcesOnDeletion: true
  conflictResolution: Overwrite
  placement:
    clusterTolerations:
    - {key: cluster.karmada.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: spot, operator: Exists}
    replicaScheduling:
      weightPreference:
        staticWeightList:
        - {targetCluster: {clusterNames: [east, west]}, weight: 1}
        - {targetCluster: {clusterNames: [west]}, weight: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: labelled, namespace: shop}
spec:
  replicas: 7
  selector: {matchLabels: {app: labelled}}
  template:
    metadata: {labels: {app: labelled}}
    spec: {containers: [{name: app, image: "example.com/labelled:1"}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: labelled, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: labelled}]
  placement:
    spreadConstraints: [{spreadByField: cluster, maxGroups: 2}]
    replicaScheduling:
      weightPreference:
        staticWeightList:
        - {targetCluster: {}, weight: 1}
        - {targetCluster: {labelSelector: {matchLabels: {env: prod}}}, weight: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tiered, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: tiered}}
  template:
    metadata: {labels: {app: tiered}}
    spec: {containers: [{name: app, image: "example.com/tiered:1"}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: tiered, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: tiered}]
  placement:
    clusterAffinities:
    - {affinityName: first, clusterNames: [edge]}
    - {affinityName: second, labelSelector: {matchLabels: {env: prod}}}
    replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Aggregated}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: dynamic, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: dynamic}}
  template:
    metadata: {labels: {app: dynamic}}
    spec: {containers: [{name: app, image: "example.com/dynamic:1"}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: dynamic, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: StatefulSet, name: dynamic}]
  suspension: {dispatching: true}
  placement:
    clusterAffinity: {fieldSelector: {matchExpressions: [{key: region, operator: In, values: [us]}]}}
    replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}
