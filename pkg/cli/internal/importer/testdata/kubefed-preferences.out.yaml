# in: document 7: ReplicaSchedulingPreference shop/intersected: spec.rebalanced: unknown field (did you mean "rebalance"?); left out
# in: document 5: ReplicaSchedulingPreference shop/bounded: spec.clusters.*: replicas given to a member outside the FederatedNamespace ran nowhere; they now go to all members with env
# in: document 5: ReplicaSchedulingPreference shop/bounded: spec.clusters.edge.maxReplicas: is below minReplicas, which took precedence; raised to 2
# in: document 5: ReplicaSchedulingPreference shop/bounded: spec.clusters.edge.minReplicas: the weighted share came on top of the minimum; in Shoal the minimum is a floor under that share, so the layout may differ
# in: document 5: ReplicaSchedulingPreference shop/bounded: spec.clusters: shares were rounded up, largest weight first; Shoal rounds to the nearest, so a member's count may differ
# in: document 5: ReplicaSchedulingPreference shop/bounded: spec.clusters: failover is on, and sooner: Shoal replaces the replicas of a member that is unreachable for 30s (spec.placement.failoverAfter)
# in: document 9: ReplicaSchedulingPreference shop/ignored: spec.intersectWithClusterSelector: the workload or its FederatedNamespace has no clusterSelector, so this preference had no effect; left out
# in: document 7: ReplicaSchedulingPreference shop/intersected: spec.clusters: shares were rounded up, largest weight first; Shoal rounds to the nearest, so a member's count may differ
# in: document 7: ReplicaSchedulingPreference shop/intersected: spec.clusters: failover is on, and sooner: Shoal replaces the replicas of a member that is unreachable for 30s (spec.placement.failoverAfter)
# in: document 3: ReplicaSchedulingPreference shop/weighted: spec.clusters: shares were rounded up, largest weight first; Shoal rounds to the nearest, so a member's count may differ
# in: document 3: ReplicaSchedulingPreference shop/weighted: spec.clusters: failover is on, and sooner: Shoal replaces the replicas of a member that is unreachable for 30s (spec.placement.failoverAfter)
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: bounded
  namespace: shop
spec:
  replicas: 10
  selector:
    matchLabels:
      app: bounded
  template:
    metadata:
      labels:
        app: bounded
    spec:
      containers:
      - name: app
        image: example.com/bounded:1
  placement:
    clusters:
    - name: edge
      maxReplicas: 2
      minReplicas: 2
      weight: 0
    - name: '*'
      maxReplicas: 4
    clusterSelector:
      matchExpressions:
      - key: env
        operator: Exists
    rebalance: false
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: ignored
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: ignored
  template:
    metadata:
      labels:
        app: ignored
    spec:
      containers:
      - name: app
        image: example.com/ignored:1
  placement:
    policy: Duplicated
    clusters:
    - name: east
    - name: west
    clusterSelector:
      matchExpressions:
      - key: env
        operator: Exists
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: intersected
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: intersected
  template:
    metadata:
      labels:
        app: intersected
    spec:
      containers:
      - name: app
        image: example.com/intersected:1
  placement:
    clusterSelector:
      matchExpressions:
      - key: env
        operator: Exists
      matchLabels:
        env: prod
    rebalance: false
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: weighted
  namespace: shop
spec:
  replicas: 12
  selector:
    matchLabels:
      app: weighted
  template:
    metadata:
      labels:
        app: weighted
    spec:
      containers:
      - name: app
        image: example.com/weighted:1
  placement:
    clusters:
    - name: east
    - name: west
      weight: 3
    clusterSelector:
      matchExpressions:
      - key: env
        operator: Exists
