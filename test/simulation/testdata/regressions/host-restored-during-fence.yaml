rule: a host restored from during a fence moves no running ordinal
history:
  seed: 257312
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [3], region: east, cacheLag: 300ms, startup: 20s}}
  - {join: {member: c, slots: [6, 6], region: west, startup: 20s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 0, tier: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 2}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 2, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 10s, taint: {member: c, key: shoal.dev/fenced, for: 45s}}
  - {after: 3s, taint: {member: a, key: shoal.dev/fenced, for: 40m0s}}
  - {after: 3s, memberFault: {kind: refusePods, member: c, for: 7m0s}}
  - {after: 50ms, hostFault: {kind: backUpAndRestore, for: 40m0s}}
  - {after: 15ms, memberFault: {kind: cutOff, member: a, for: 3m0s}}
  - {after: 50ms, memberFault: {kind: stalePods, member: b, for: 3m0s}}
