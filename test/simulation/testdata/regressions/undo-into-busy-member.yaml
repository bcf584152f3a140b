rule: a move is not undone into a member that runs other ordinals by now
history:
  seed: 3838244
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 20s}}
  - {join: {member: c, slots: [3, 3], region: east, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}, rollout: {maxClusters: 2, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0s, scale: {workload: w0, replicas: 5}}
  - {after: 10s, move: {workload: w0, id: "3", from: a, to: b, replicas: 2, undoAfter: 10s}}
  - {after: 50ms, scale: {workload: w0, replicas: 4}}
  - {after: 2s, scale: {workload: w0, replicas: 6}}
  - {setPartition: {workload: w0, partition: 2}}
  - {taint: {member: c, key: shoal.dev/drained, for: 20s}}
  - {after: 3s, scale: {workload: w0, replicas: 5}}
  - {after: 500ms, setImage: {workload: w0, image: v1}}
  - {after: 500ms, memberFault: {kind: stopControllers, member: a, for: 2s}}
  - {after: 15ms, setPartition: {workload: w0, partition: 2}}
  - {after: 10s, suspendMember: {member: c, suspend: true}}
  - {after: 3s, pause: {workload: w0, paused: true, suspend: true}}
  - {after: 10s, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 3}], rebalance: false, maxSurge: 25%, failoverAfter: 5s}}}
  - {after: 50ms, annotate: {workload: w0, key: shoal.dev/rebalance, value: "12"}}
  - {after: 3s, memberFault: {kind: delayWrite, member: a, for: 7m0s}}
  - {after: 3s, memberFault: {kind: cutOffThreeTimes, member: c, for: 8s}}
