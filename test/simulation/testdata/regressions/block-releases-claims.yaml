rule: a block's hold on claims ends in the plan that finds it done
history:
  seed: 23396
  setup:
  - {join: {member: a, slots: [3], startup: 20s}}
  - {join: {member: b, slots: [3], startup: 2s}}
  - {join: {member: c, slots: [6, 6], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 8, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1, maxReplicas: 0}], rebalance: false, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 1, firstOrdinal: 10}, {name: c, weight: 2, minReplicas: 2, firstOrdinal: 20}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0.05s, hostFault: {kind: killController, for: 8s}}
  - {after: 500ms, hostFault: {kind: killController, for: 1s}}
  - {scaleCopy: {member: a, workload: w0, replicas: 5}}
  - {after: 2s, hostFault: {kind: killController, for: 8s}}
  - {after: 2s, hostFault: {kind: loseReplies, for: 1s}}
  - {hostFault: {kind: killController, for: 45s}}
  - {after: 500ms, memberFault: {kind: blockScheduling, member: a, for: 3m0s}}
  - {after: 3s, hostFault: {kind: backUpAndRestore, for: 40m0s}}
  - {after: 3s, scale: {workload: w1, replicas: 2}}
  - {after: 10s, memberFault: {kind: cutOff, member: b, for: 3m0s}}
  - {after: 2s, memberFault: {kind: cutOff, member: b, for: 2s}}
  - {after: 15ms, suspendMember: {member: c, suspend: true}}
  - {after: 10s, annotate: {workload: w1, key: shoal.dev/rebalance, value: "3"}}
