# in: document 2: ReplicaSet shop/even: metadata.annotations[federation.alpha.kubernetes.io/cluster-selector]: a selector cannot say "version > 14", so every member with that label now matches; list the values that should, with In
# in: document 2: ReplicaSet shop/even: metadata.annotations[federation.kubernetes.io/replica-set-preferences]: cannot be read (unexpected end of JSON input), so Federation v1 ignored it and divided evenly, as Shoal now does
# in: document 2: ReplicaSet shop/even: metadata.annotations[federation.kubernetes.io/replica-set-preferences].clusters: shares were rounded up, largest weight first; Shoal rounds to the nearest, so a member's count may differ
# in: document 2: ReplicaSet shop/even: metadata.annotations[federation.kubernetes.io/replica-set-preferences].clusters: failover is on, and sooner: Shoal replaces the replicas of a member that is unreachable for 30s (spec.placement.failoverAfter)
# in: document 2: ReplicaSet shop/even: metadata.annotations[federation.kubernetes.io/deployment-preferences]: has no equivalent for a ReplicaSet in Shoal; left out
# in: document 3: ReplicaSet shop/none: metadata.annotations[federation.kubernetes.io/replica-set-preferences]: unknown field "cluster"; left out
# in: document 3: ReplicaSet shop/none: metadata.annotations[federation.kubernetes.io/replica-set-preferences].clusters: no member is chosen, so the workload runs nowhere, as before; change spec.placement.clusters to run it
# in: document 1: Deployment shop/web: metadata.annotations[federation.kubernetes.io/deployment-preferences].clusters: shares were rounded up, largest weight first; Shoal rounds to the nearest, so a member's count may differ
# in: document 1: Deployment shop/web: metadata.annotations[federation.kubernetes.io/deployment-preferences].clusters: failover is on, and sooner: Shoal replaces the replicas of a member that is unreachable for 30s (spec.placement.failoverAfter)
---
apiVersion: shoal.dev/v1
kind: FleetReplicaSet
metadata:
  name: even
  namespace: shop
spec:
  replicas: 6
  selector:
    matchLabels:
      app: even
  template:
    metadata:
      labels:
        app: even
    spec:
      containers:
      - name: app
        image: example.com/even:1
  placement:
    clusterSelector:
      matchExpressions:
      - key: version
        operator: Exists
    rebalance: false
---
apiVersion: shoal.dev/v1
kind: FleetReplicaSet
metadata:
  name: none
  namespace: shop
spec:
  replicas: 6
  selector:
    matchLabels:
      app: none
  template:
    metadata:
      labels:
        app: none
    spec:
      containers:
      - name: app
        image: example.com/none:1
  placement:
    clusters:
    - name: '*'
      maxReplicas: 0
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 9
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: app
        image: example.com/web:1
  placement:
    clusters:
    - name: east
      weight: 2
    - name: '*'
    clusterSelector:
      matchExpressions:
      - key: env
        operator: In
        values:
        - prod
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 1
