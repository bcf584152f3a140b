rule: a restored member is recorded before any write raises its serial
history:
  seed: 3097339
  setup:
  - {join: {member: a, slots: [3], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 2, tier: 1, standby: {mode: Warm, replicas: 25%}, firstOrdinal: 0}, {name: b, weight: 2, tier: 1, firstOrdinal: 10}, {name: c, weight: 1, maxReplicas: 4, firstOrdinal: 20}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 28s, scale: {workload: w0, replicas: 5}}
  - {after: 16m9s, memberFault: {kind: backUpAndRestoreWhileCutOff, member: b, for: 45s}}
  - {after: 1s, taint: {member: b, key: shoal.dev/fenced, for: 8s}}
  - {after: 2s, memberFault: {kind: staleCopies, member: a, for: 40m0s}}
  - {after: 35.05s, memberFault: {kind: cutOffAfterWriteAndKillSender, member: b, for: 7m0s}}
