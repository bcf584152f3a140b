rule: a set that grows again takes no ordinal from a member that runs it
history:
  seed: 2321312
  setup:
  - {join: {member: a, slots: [30, 30], cacheLag: 300ms, startup: 20s}}
  - {join: {member: b, slots: [6, 6], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [6, 6], region: west, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, standby: {mode: Cold, replicas: 25%}}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m10s, memberFault: {kind: oneNodeDown, member: c, for: 2s}}
  - {after: 15ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 1, standby: {mode: Cold, replicas: 25%}}, {name: c, weight: 3}], rebalance: true, maxSurge: 2}}}
  - {after: 500ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 3}, {name: b, weight: 1, tier: 1, minReplicas: 2}, {name: c, weight: 1, maxReplicas: 2}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 3, tier: 1}], rebalance: true, maxSurge: 100%}}}
  - {after: 500ms, scale: {workload: w0, replicas: 1}}
  - {after: 500ms, taint: {member: a, key: shoal.dev/fenced, for: 7m0s}}
  - {after: 500ms, scale: {workload: w0, replicas: 4}}
  - {after: 3s, taint: {member: c, key: shoal.dev/drained, for: 8s}}
  - {memberFault: {kind: oneNodeDown, member: c, for: 7m0s}}
  - {setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 2, tier: 1, minReplicas: 1}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}}}
  - {after: 50ms, suspendMember: {member: b, suspend: true}}
  - {after: 10s, pause: {workload: w0, paused: false, suspend: false}}
  - {suspendMember: {member: b, suspend: true}}
  - {after: 50ms, setPartition: {workload: w0, partition: 1}}
  - {after: 10s, scale: {workload: w0, replicas: 5}}
  - {after: 10s, memberFault: {kind: loseReplyAndDelayNext, member: a, for: 2s}}
  - {after: 15ms, memberFault: {kind: cutOffThreeTimes, member: a, for: 40m0s}}
