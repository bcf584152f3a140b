rule: a block's hold on claims ends in the plan that finds it done, also after other faults
history:
  seed: 37453
  setup:
  - {join: {member: a, slots: [3], region: east, startup: 20s}}
  - {join: {member: b, slots: [3], region: east, startup: 20s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 2, tier: 1, firstOrdinal: 0}, {name: b, weight: 1, firstOrdinal: 10}, {name: c, weight: 1, firstOrdinal: 20}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 0, tier: 1, maxReplicas: 3}, {name: b, weight: 0, tier: 1}, {name: c, weight: 3, standby: {mode: Hot, replicas: 25%}}], rebalance: false, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 2s, hostFault: {kind: killController, for: 1s}}
  - {after: 15m0s, memberFault: {kind: refuseCredentials, member: a, for: 2s}}
  - {after: 500ms, memberFault: {kind: refuseCredentials, member: a, for: 8s}}
  - {after: 15m0s, scale: {workload: w0, replicas: 5}}
  - {after: 2m0s, hostFault: {kind: staleCache, for: 1s}}
  - {memberFault: {kind: delayWriteAndLoseNext, member: b, for: 40m0s}}
  - {after: 15ms, scale: {workload: w1, replicas: 7}}
  - {after: 2m0s, memberFault: {kind: cutOffThreeTimes, member: a, for: 2s}}
  - {after: 10s, memberFault: {kind: cutOff, member: c, for: 20s}}
  - {after: 50ms, pause: {workload: w0, paused: false, suspend: true}}
  - {after: 10s, memberFault: {kind: cutOffWithLaterMembers, member: c, for: 8s}}
  - {after: 10s, annotate: {workload: w1, key: shoal.dev/adopt, value: "true"}}
  - {after: 35s, memberFault: {kind: cutOffThreeTimes, member: b, for: 20s}}
  - {after: 2s, annotate: {workload: w0, key: shoal.dev/rebalance, value: "6"}}
  - {after: 3s, annotate: {workload: w1, key: shoal.dev/retry-rollout, value: "7"}}
  - {after: 2m0s, memberFault: {kind: refusePods, member: c, for: 7m0s}}
