rule: a write during a halt does not change the revision for which room is predicted
history:
  seed: 797604
  setup:
  - {join: {member: a, slots: [3, 3], startup: 2s}}
  - {join: {member: b, slots: [3], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [6, 6], cacheLag: 300ms, startup: 20s}}
  - {join: {member: d, slots: [3, 3], startup: 20s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: c, weight: 1, minReplicas: 3, firstOrdinal: 20}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1}, {name: c, weight: 1, tier: 1}, {name: d, weight: 2, tier: 1}], rebalance: true, maxSurge: 100%}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 2, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0.5s, pause: {workload: w1, paused: false, suspend: false}}
  - {after: 50ms, scale: {workload: w0, replicas: 1}}
  - {after: 3s, setImage: {workload: w0, image: v4big}}
  - {after: 2s, scale: {workload: w0, replicas: 4}}
  - {after: 500ms, scale: {workload: w0, replicas: 1}}
  - {memberFault: {kind: cutOffAfterWriteAndKillSender, member: b, for: 3m0s}}
  - {after: 10s, memberFault: {kind: cutOff, member: d, for: 2s}}
  - {after: 500ms, memberFault: {kind: cutOffWithLaterMembers, member: b, for: 3m0s}}
  - {pause: {workload: w0, paused: false, suspend: true}}
  - {after: 3s, hostFault: {kind: killController, for: 45s}}
  - {after: 500ms, suspendMember: {member: c, suspend: false}}
  - {after: 3s, setPlacement: {workload: w1, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3, tier: 1, standby: {mode: Cold, replicas: 25%}}, {name: d, weight: 1}], rebalance: true, maxSurge: 2}}}
  - {after: 15ms, memberFault: {kind: cutOff, member: d, for: 20s}}
  - {after: 500ms, hostFault: {kind: rebuild}}
  - {after: 10s, annotate: {workload: w1, key: shoal.dev/rebalance, value: "9"}}
  - {after: 500ms, deleteCopy: {member: b, workload: w0}}
  - {after: 500ms, scale: {workload: w0, replicas: 4}}
