rule: an ordinal whose pod has not been seen may be serving
history:
  seed: 1214655
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [3, 3], startup: 2s}}
  - {join: {member: c, slots: [6, 6], startup: 20s}}
  - {join: {member: d, slots: [3, 3], region: west, cacheLag: 300ms, startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 0, firstOrdinal: 10}, {name: c, weight: 1, firstOrdinal: 20}, {name: d, weight: 3, firstOrdinal: 30}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {memberFault: {kind: stalePods, member: b, for: 3m0s}}
  - {after: 2s, memberFault: {kind: staleCopies, member: a, for: 45s}}
  - {after: 500ms, memberFault: {kind: loseReplyAndDelayNext, member: b, for: 45s}}
  - {after: 15ms, memberFault: {kind: staleCopies, member: d, for: 20s}}
  - {after: 500ms, taint: {member: a, key: shoal.dev/cordoned, for: 20s}}
  - {after: 50ms, setImage: {workload: w0, image: v1}}
  - {after: 10s, scale: {workload: w0, replicas: 3}}
  - {after: 3s, memberFault: {kind: refusePods, member: c, for: 7m0s}}
  - {memberFault: {kind: staleCaches, member: d, for: 40m0s}}
  - {after: 2s, memberFault: {kind: staleCaches, member: a, for: 45s}}
  - {after: 3s, setImage: {workload: w0, image: v4}}
  - {after: 50ms, memberFault: {kind: delayWriteAndKillSender, member: a, for: 20s}}
  - {after: 500ms, memberFault: {kind: oneNodeDown, member: a, for: 3m0s}}
  - {after: 500ms, scale: {workload: w0, replicas: 4}}
