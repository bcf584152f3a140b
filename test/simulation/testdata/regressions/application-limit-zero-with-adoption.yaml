rule: maxReplicas 0 stops nothing in the member that holds the data, also if another has pods
history:
  seed: 516105
  setup:
  - {join: {member: a, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [3], startup: 20s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1, maxReplicas: 2}], rebalance: false, maxSurge: 100%, failoverAfter: 5s}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1, maxReplicas: 2}], rebalance: false, maxSurge: 100%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1, maxReplicas: 2}], rebalance: false, maxSurge: 100%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 4s, annotate: {workload: w1, key: shoal.dev/adopt, value: "true"}}
  - {after: 17m19.565s, pause: {workload: w1, paused: false, suspend: true}}
  - {after: 3s, scale: {workload: w1, replicas: 2}}
  - {after: 16m0.03s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 0, maxReplicas: 0}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: false, maxSurge: 100%, failoverAfter: 5s}}
  - {after: 3.05s, createUnmanaged: {member: c, workload: w1, replicas: 2}}
