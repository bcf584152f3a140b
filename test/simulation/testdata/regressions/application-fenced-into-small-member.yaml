rule: the ordinals of a colocated set all leave a fenced member, also if only some fit in the next
history:
  seed: 103252
  setup:
  - {join: {member: a, slots: [3, 3], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: c, slots: [3, 3], startup: 2s}}
  - {join: {member: d, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Halt}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w2, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 50ms, createUnmanaged: {member: a, workload: w2, replicas: 2}}
  - {after: 6.015s, taint: {member: b, key: shoal.dev/fenced, for: 8s}}
  - {after: 500ms, taint: {member: d, key: shoal.dev/fenced, for: 40m0s}}
