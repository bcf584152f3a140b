rule: a member that holds the data is scaled down, also if the workload was frozen during the edit
history:
  seed: 113737
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [3], region: west, cacheLag: 300ms, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 3, tier: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 3, tier: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 3, tier: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w2, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 3, tier: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 2, onFailure: Rollback}}}}
  actions:
  - {after: 15ms, taint: {member: a, key: shoal.dev/drained, for: 45s}}
  - {after: 20s, hostFault: {kind: backUpAndRestore, for: 8s}}
  - {after: 2s, scale: {workload: w2, replicas: 9}}
  - {after: 15m23.1s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}}
