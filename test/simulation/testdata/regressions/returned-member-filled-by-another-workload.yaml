rule: a member whose nodes return is lost no more, even if another workload fills them
history:
  seed: 3737739
  setup:
  - {join: {member: a, slots: [6, 6], startup: 2s}}
  - {join: {member: b, slots: [3], startup: 20s}}
  - {join: {member: c, slots: [30, 30], startup: 20s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 3, tier: 1, firstOrdinal: 0}, {name: b, weight: 2, minReplicas: 3, firstOrdinal: 10}, {name: c, weight: 1, firstOrdinal: 20}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 8, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 3}], rebalance: false, maxSurge: 25%, failover: Manual}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m0s, memberFault: {kind: loseReplyAndDelayNext, member: c, for: 3m0s}}
  - {after: 3s, setPlacement: {workload: w1, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 3, tier: 1}], rebalance: true, maxSurge: 100%, failover: Automatic, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}}}
  - {after: 50ms, scale: {workload: w1, replicas: 3}}
  - {after: 3s, memberFault: {kind: delayWriteAndLoseNext, member: c, for: 20s}}
  - {after: 2s, scale: {workload: w0, replicas: 5}}
  - {after: 15ms, setImage: {workload: w0, image: v5}}
  - {after: 50ms, pause: {workload: w0, paused: true, suspend: false}}
  - {after: 2s, memberFault: {kind: cutOffThreeTimes, member: c, for: 7m0s}}
  - {after: 10s, memberFault: {kind: stalePods, member: c, for: 45s}}
  - {after: 2s, taint: {member: c, key: shoal.dev/drained, for: 7m0s}}
  - {memberFault: {kind: allNodesDown, member: b, for: 40m0s}}
  - {after: 10s, move: {workload: w0, id: "7", from: a, to: c, replicas: 2}}
  - {after: 3s, scale: {workload: w1, replicas: 4}}
  - {after: 50ms, setImage: {workload: w1, image: v9big}}
  - {after: 3s, pause: {workload: w1, paused: true, suspend: false}}
