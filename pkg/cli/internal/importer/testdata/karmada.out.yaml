# in: document 11: PropagationPolicy shop/dynamic: spec.placement.clusterAffinity.fieldSelector.matchExpressions[0]: a MemberCluster has no region field, so this now selects by the label topology.kubernetes.io/region; give the members that label
# in: document 11: PropagationPolicy shop/dynamic: spec.placement.replicaScheduling.weightPreference.dynamicWeight: became the policy Capacity, which counts room in its own way, and leaves replicas that fit nowhere Pending instead of failing
# in: document 7: PropagationPolicy shop/labelled: spec.placement.spreadConstraints: has no equivalent in Shoal, and is left out; every member that matches may be used; see spec.placement.spread
# in: document 7: PropagationPolicy shop/labelled: spec.placement.replicaScheduling: Shoal rounds as Karmada does, but breaks ties in another order, so an odd replica may go to another member
# in: document 7: PropagationPolicy shop/labelled: spec.failover: failover is now on: the replicas of a member that is unreachable for 30s, or that is full, go to the others; spec.placement.failover: Manual and maxReplicas prevent that
# in: document 9: PropagationPolicy shop/tiered: spec.placement.clusterAffinities: the groups became tiers: a later one takes only the replicas that the earlier ones cannot, and gives them back when those can
# in: document 9: PropagationPolicy shop/tiered: spec.placement.replicaScheduling.replicaDivisionPreference: became the policy Packed, which counts room in its own way, and leaves replicas that fit nowhere Pending instead of failing
# in: document 9: PropagationPolicy shop/tiered: spec.failover: failover is now on: the replicas of a member that is unreachable for 30s, or that is full, go to the others; spec.placement.failover: Manual and maxReplicas prevent that
# in: document 5: PropagationPolicy shop/weighted: spec.failover: failover is now on, whatever Karmada's feature gate said: the replicas of a member that is unreachable for 5m0s go to the others
---
apiVersion: shoal.dev/v1
kind: FleetStatefulSet
metadata:
  name: dynamic
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: dynamic
  template:
    metadata:
      labels:
        app: dynamic
    spec:
      containers:
      - name: app
        image: example.com/dynamic:1
  placement:
    policy: Capacity
    clusterSelector:
      matchExpressions:
      - key: topology.kubernetes.io/region
        operator: In
        values:
        - us
  suspend: true
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: fallback
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: fallback
  template:
    metadata:
      labels:
        app: fallback
    spec:
      containers:
      - name: app
        image: example.com/fallback:1
  placement:
    policy: Duplicated
    clusters:
    - name: edge
      maxReplicas: 0
    - name: '*'
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: labelled
  namespace: shop
spec:
  replicas: 7
  selector:
    matchLabels:
      app: labelled
  template:
    metadata:
      labels:
        app: labelled
    spec:
      containers:
      - name: app
        image: example.com/labelled:1
  placement:
    clusters:
    - selector:
        matchLabels:
          env: prod
      weight: 3
    - name: '*'
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: tiered
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: tiered
  template:
    metadata:
      labels:
        app: tiered
    spec:
      containers:
      - name: app
        image: example.com/tiered:1
  placement:
    policy: Packed
    clusters:
    - name: edge
    - selector:
        matchLabels:
          env: prod
      tier: 1
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: weighted
  namespace: shop
  annotations:
    shoal.dev/adopt: "true"
    shoal.dev/orphan: "true"
  labels:
    tier: front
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
    - name: west
      weight: 3
    - name: east
    failoverAfter: 5m0s
    tolerations:
    - key: spot
      operator: Exists
