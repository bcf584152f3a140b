rule: a restored host takes no pod that is stopping for a reason to move an ordinal
history:
  seed: 160453
  setup:
  - {join: {member: a, slots: [3], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: west, startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1, maxReplicas: 1}, {name: b, weight: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 2}], rebalance: true, maxSurge: 2, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {deleteLag: 4s}
  actions:
  - {after: 1m0s, taint: {member: b, key: shoal.dev/fenced, for: 2s}}
  - {after: 3s, taint: {member: b, key: shoal.dev/drained, for: 45s}}
  - {after: 2m0s, memberFault: {kind: refuseCredentials, member: a, for: 3m0s}}
  - {after: 10s, setImage: {workload: w1, image: bad2}}
  - {memberFault: {kind: refuseCredentials, member: b, for: 40m0s}}
  - {after: 15ms, scale: {workload: w0, replicas: 4}}
  - {after: 500ms, hostFault: {kind: secondLeader, for: 45s}}
  - {after: 15ms, hostFault: {kind: killController, for: 8s}}
  - {after: 500ms, scale: {workload: w0, replicas: 2}}
  - {after: 15ms, taint: {member: b, key: shoal.dev/fenced, for: 2s}}
  - {after: 2m0s, scale: {workload: w1, replicas: 1}}
  - {after: 10s, memberFault: {kind: stalePods, member: b, for: 8s}}
  - {after: 3s, removeMember: a}
  - {setPlacement: {workload: w0, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3, minReplicas: 3}], rebalance: true, maxSurge: 25%}}}
  - {after: 500ms, hostFault: {kind: backUpAndRestore, for: 40m0s}}
  - {after: 15ms, taint: {member: a, key: shoal.dev/fenced, for: 40m0s}}
