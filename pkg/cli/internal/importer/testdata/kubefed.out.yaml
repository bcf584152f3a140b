# in: document 3: KubeFedCluster kube-federation-system/east: kind: left out, because a member needs an account of Shoal's own; run 'shoal join east', then 'kubectl label membercluster east env=prod'
# in: document 8: FederatedJob shop/once: kind: left out, because KubeFed ran it in each member, and Shoal runs a Job once; to do that, import its template as a Job
# in: document 5: FederatedConfigMap shop/settings: spec.template.metadata.annotations: left out, because KubeFed did not send them to members
# in: document 9: FederatedDeployment shop/counts: spec.placement: the members' own replica counts became weights, and spec.replicas is their sum, 9
# in: document 9: FederatedDeployment shop/counts: spec.placement: failover is now on: the replicas of a member that is unreachable for 30s, or that is full, go to the others; spec.placement.failover: Manual and maxReplicas prevent that
# in: document 11: FederatedDeployment shop/nowhere: spec.placement: no member is chosen, so the workload runs nowhere, as before; change spec.placement.clusters to run it
# in: document 4: FederatedDeployment shop/same: spec.overrides[0].clusterOverrides[2]: left out, because an override cannot change /spec/selector/matchLabels/app
# in: document 4: FederatedDeployment shop/same: spec.overrides[1].clusterOverrides[2]: left out, because an override cannot change /spec/selector/matchLabels/app
# in: document 4: FederatedDeployment shop/same: spec.retainReplicas: left out, because Shoal sets each member's count; scale the workload on the host instead
# in: document 12: FederatedStatefulSet shop/store: spec.placement: each member ran a StatefulSet of its own from the same first ordinal, but in Shoal an ordinal runs in one member only: spec.replicas is now the fleet's total, and pods and claims get other names in all members but one
# in: document 5: FederatedConfigMap shop/settings: metadata.name: went to east, but now goes along with Deployment same, to east, west
# in: document 6: FederatedSecret shop/spare: metadata.name: no workload uses it, and Shoal copies objects only along with one; it is now in dependencies.include of Deployment counts, and goes where that runs
# in: document 7: FederatedServiceAccount shop/stray: metadata.name: no workload in the input uses it, so it stays on the host, and its placement and overrides are left out; import it with its workload, or list it in one's dependencies.include
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    team: a
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stray
  namespace: shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
data:
  colour: red
---
apiVersion: v1
kind: Secret
metadata:
  name: spare
  namespace: shop
stringData:
  a: b
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: counts
  namespace: shop
spec:
  replicas: 9
  selector:
    matchLabels:
      app: counts
  template:
    metadata:
      labels:
        app: counts
    spec:
      containers:
      - name: app
        image: example.com/counts:1
  dependencies:
    include:
    - kind: Secret
      name: spare
  placement:
    clusters:
    - name: east
      weight: 2
    - name: west
      weight: 7
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: nowhere
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: nowhere
  template:
    metadata:
      labels:
        app: nowhere
    spec:
      containers:
      - name: app
        image: example.com/nowhere:1
  placement:
    clusters:
    - name: '*'
      maxReplicas: 0
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: same
  namespace: shop
  annotations:
    shoal.dev/orphan: "true"
  labels:
    app.kubernetes.io/instance: same
    tier: front
spec:
  replicas: 2
  selector:
    matchLabels:
      app: same
  template:
    metadata:
      labels:
        app: same
    spec:
      containers:
      - name: app
        envFrom:
        - configMapRef:
            name: settings
        image: example.com/same:1
  overrides:
  - clusters:
    - east
    - west
    patch:
    - op: add
      path: /spec/template/spec/containers/0/imagePullPolicy
      value: Always
    - op: add
      path: /metadata/labels/app.kubernetes.io~1instance
      value: ""
    - op: remove
      path: /metadata/labels/app.kubernetes.io~1instance
    - op: add
      path: /metadata/labels/tier
      value: back
  - clusters:
    - east
    target:
      kind: ConfigMap
      name: settings
    patch:
    - op: replace
      path: /data/colour
      value: blue
  placement:
    policy: Duplicated
    clusters:
    - name: east
    - name: west
---
apiVersion: shoal.dev/v1
kind: FleetReplicaSet
metadata:
  name: selected
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: selected
  template:
    metadata:
      labels:
        app: selected
    spec:
      containers:
      - name: app
        image: example.com/selected:1
  placement:
    policy: Duplicated
    clusters:
    - name: west
    - name: '*'
      maxReplicas: 2
    clusterSelector:
      matchLabels:
        env: prod
---
apiVersion: shoal.dev/v1
kind: FleetStatefulSet
metadata:
  name: store
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: store
  template:
    metadata:
      labels:
        app: store
    spec:
      containers:
      - name: app
        image: example.com/store:1
  placement:
    clusters:
    - name: east
      weight: 2
    - name: west
      weight: 2
