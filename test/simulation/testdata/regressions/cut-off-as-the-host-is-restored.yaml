rule: a restored host reads every member before one is cut off
history:
  seed: 4005376
  setup:
  - {join: {member: a, slots: [30, 30], cacheLag: 300ms, startup: 20s}}
  - {join: {member: b, slots: [3, 3], startup: 2s}}
  - {after: 1s, apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 12, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, tier: 1, standby: {mode: Cold, replicas: 25%}}], rebalance: true, maxSurge: 2, failover: Manual, failoverAfter: 5s}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 2, maxReplicas: 3}], rebalance: true, maxSurge: 100%, failoverAfter: 5s}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 2m0.05s, scale: {workload: w1, replicas: 3}}
  - {hostFault: {kind: backUpAndRestore, for: 8s}}
  - {memberFault: {kind: backUpAndRestoreWhileCutOff, member: a, for: 8s}}
