rule: a fix reaches a broken ordinal just below the partition
history:
  seed: 353131
  setup:
  - {join: {member: a, slots: [6, 6], startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: east, cacheLag: 300ms, startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 2, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {setImage: {workload: w0, image: bad2}}
  - {memberFault: {kind: stopControllers, member: a, for: 8s}}
  - {after: 15m0s, taint: {member: a, key: shoal.dev/cordoned, for: 40m0s}}
  - {memberFault: {kind: cutOffThreeTimes, member: a, for: 7m0s}}
  - {after: 15ms, memberFault: {kind: loseReplyAndDelayNext, member: c, for: 7m0s}}
  - {after: 10s, deleteCopy: {member: b, workload: w0}}
  - {after: 15ms, taint: {member: b, key: shoal.dev/cordoned, for: 3m0s}}
  - {after: 500ms, memberFault: {kind: cutOff, member: a, for: 3m0s}}
  - {after: 50ms, scale: {workload: w0, replicas: 3}}
  - {after: 10s, memberFault: {kind: cutOffThreeTimes, member: b, for: 45s}}
  - {setImage: {workload: w0, image: v4}}
  - {after: 3s, setPartition: {workload: w0, partition: 1}}
  - {after: 15m0s, memberFault: {kind: stalePods, member: a, for: 3m0s}}
  - {after: 500ms, move: {workload: w0, id: "6", from: c, to: b, replicas: 2, stopFirst: true, undoAfter: 10s}}
  - {after: 2s, memberFault: {kind: cutOff, member: c, for: 45s}}
  - {after: 2m0s, scale: {workload: w0, replicas: 6}}
