rule: an ordinal that a scale-down has yet to stop does not hide one that fails
history:
  seed: 650277243
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [6, 6], region: west, startup: 2s}}
  - {join: {member: d, slots: [30, 30], region: west, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 1, firstOrdinal: 10}, {name: c, weight: 3, firstOrdinal: 20}, {name: d, weight: 2, firstOrdinal: 30}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 15m10s, memberFault: {kind: oneNodeDown, member: a, for: 40m0s}}
  - {memberFault: {kind: failPodStarts, member: a, for: 2h0m0s}}
  - {after: 20m57s, scale: {workload: w0, replicas: 4}}
  - {after: 15m0s, setPartition: {workload: w0, partition: 1}}
  - {after: 18m46s, scale: {workload: w0, replicas: 0}}
