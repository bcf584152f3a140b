rule: a copy's Ready pod need not be the stranded one
history:
  seed: 1332579
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: c, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 1, tier: 1, maxReplicas: 4}, {name: c, weight: 1}], rebalance: true, maxSurge: 2}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 3, standby: {mode: Cold, replicas: 25%}}, {name: c, weight: 1}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m10s, scale: {workload: w0, replicas: 6}}
  - {after: 500ms, scale: {workload: w1, replicas: 4}}
  - {memberFault: {kind: stopControllers, member: c, for: 40m0s}}
  - {after: 500ms, hostFault: {kind: staleCacheAndSecondLeader, for: 8s}}
  - {taint: {member: c, key: shoal.dev/fenced, for: 40m0s}}
  - {after: 2s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1, standby: {mode: Warm, replicas: 25%}}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}}}
  - {after: 50ms, memberFault: {kind: oneNodeDown, member: a, for: 45s}}
  - {after: 500ms, memberFault: {kind: staleCaches, member: a, for: 40m0s}}
  - {after: 15m0s, pause: {workload: w0, paused: false, suspend: false}}
  - {after: 3s, memberFault: {kind: cutOffThreeTimes, member: b, for: 45s}}
