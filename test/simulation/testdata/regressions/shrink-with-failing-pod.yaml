rule: a shrink that is under way does not make its own member keep a failing pod
history:
  seed: 1773
  setup:
  - {join: {member: a, slots: [30, 30], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: d, slots: [3], region: east, cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1, tier: 1, firstOrdinal: 0}, {name: b, weight: 0, firstOrdinal: 10}, {name: c, weight: 1, firstOrdinal: 20}, {name: d, weight: 1, firstOrdinal: 30}], rebalance: true, maxSurge: 100%, failover: Automatic, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 2, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0.05s, memberFault: {kind: oneNodeDown, member: c, for: 7m0s}}
  - {after: 15ms, annotate: {workload: w0, key: shoal.dev/rebalance, value: "2"}}
  - {after: 50ms, memberFault: {kind: allNodesDown, member: b, for: 20s}}
  - {after: 2s, memberFault: {kind: stalePods, member: b, for: 20s}}
  - {setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 0, tier: 1, standby: {mode: Warm, replicas: 25%}, firstOrdinal: 10}, {name: c, weight: 0, firstOrdinal: 20}, {name: d, weight: 1, standby: {mode: Warm, replicas: 25%}, firstOrdinal: 30}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
  - {after: 2s, memberFault: {kind: cutOff, member: b, for: 2s}}
  - {scale: {workload: w0, replicas: 5}}
  - {after: 10s, hostFault: {kind: killController, for: 45s}}
  - {after: 1s, memberFault: {kind: crashPods, member: b, for: 2h0m0s}}
  - {after: 3s, memberFault: {kind: staleCopies, member: a, for: 2s}}
  - {after: 500ms, scale: {workload: w0, replicas: 2}}
  - {memberFault: {kind: failPodStarts, member: d, for: 2h0m0s}}
  - {after: 3s, memberFault: {kind: delayWriteAndKillSender, member: a, for: 7m0s}}
  - {after: 15ms, memberFault: {kind: cutOff, member: b, for: 2s}}
  - {after: 50ms, memberFault: {kind: cutOffThreeTimes, member: a, for: 7m0s}}
  - {after: 15ms, hostFault: {kind: rebuild}}
  - {after: 1m0s, memberFault: {kind: failPodStarts, member: c, for: 2h0m0s}}
  - {after: 50ms, pause: {workload: w0, paused: false, suspend: false}}
