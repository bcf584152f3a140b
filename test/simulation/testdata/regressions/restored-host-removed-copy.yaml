rule: a restored host moves no ordinal to a member whose copy has since been removed
history:
  seed: 9931526
  setup:
  - {join: {member: a, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 11, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}], rebalance: true, maxSurge: 2, failover: Manual, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 2}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0.5s, taint: {member: a, key: shoal.dev/fenced, for: 8s}}
  - {memberFault: {kind: cutOffThreeTimes, member: b, for: 8s}}
  - {after: 50ms, memberFault: {kind: refusePods, member: b, for: 45s}}
  - {after: 15ms, memberFault: {kind: blockScheduling, member: b, for: 2s}}
  - {setPlacement: {workload: w1, placement: {policy: Capacity, clusters: [{name: a, weight: 2}], rebalance: true, maxSurge: 2}}}
  - {hostFault: {kind: backUpAndRestore, for: 40m0s}}
  - {after: 2s, memberFault: {kind: delayWriteAndKillSender, member: a, for: 7m0s}}
  - {after: 3s, taint: {member: b, key: shoal.dev/drained, for: 8s}}
  - {after: 2s, memberFault: {kind: blockScheduling, member: a, for: 2s}}
  - {after: 10s, memberFault: {kind: stopControllers, member: a, for: 2s}}
  - {hostFault: {kind: killController, for: 45s}}
  - {after: 15ms, memberFault: {kind: cutOff, member: b, for: 45s}}
  - {after: 3s, hostFault: {kind: loseReplies, for: 8s}}
  - {after: 500ms, taint: {member: b, key: shoal.dev/fenced, for: 3m0s}}
  - {after: 500ms, pause: {workload: w0, paused: false, suspend: false}}
