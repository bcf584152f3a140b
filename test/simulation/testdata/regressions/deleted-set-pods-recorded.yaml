rule: the pods of a deleted set are recorded before any write
history:
  seed: 694629
  setup:
  - {join: {member: a, slots: [3], region: west, startup: 20s}}
  - {join: {member: b, slots: [3], startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: east, startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 2}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: false, maxSurge: 100%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0.05s, hostFault: {kind: staleCache, for: 1s}}
  - {after: 500ms, memberFault: {kind: cutOffAfterWriteAndKillSender, member: c, for: 3m0s}}
  - {after: 2s, hostFault: {kind: killController, for: 45s}}
  - {deleteCopy: {member: c, workload: w0}}
  - {after: 50ms, taint: {member: c, key: shoal.dev/drained, for: 2s}}
  - {after: 50ms, memberFault: {kind: oneNodeDown, member: c, for: 40m0s}}
  - {after: 3s, hostFault: {kind: rebuild}}
  - {after: 50ms, removeMember: b}
  - {after: 50ms, taint: {member: a, key: shoal.dev/fenced, for: 45s}}
  - {after: 3s, memberFault: {kind: refusePods, member: b, for: 2s}}
  - {after: 3s, hostFault: {kind: down, for: 45s}}
  - {after: 10s, hostFault: {kind: killController, for: 1s}}
  - {after: 10s, hostFault: {kind: secondLeader, for: 45s}}
