rule: new ordinals leave no hole below a member's surplus
history:
  seed: 505948
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [3], region: east, startup: 2s}}
  - {join: {member: d, slots: [30, 30], startup: 2s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, maxReplicas: 2}, {name: b, weight: 1, tier: 1}, {name: c, weight: 3}, {name: d, weight: 2}], rebalance: false, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0.015s, setImage: {workload: w0, image: v2}}
  - {after: 2s, hostFault: {kind: killController, for: 1s}}
  - {after: 15ms, setImage: {workload: w0, image: v1}}
  - {memberFault: {kind: rejectWrites, member: d, for: 20s}}
  - {scale: {workload: w0, replicas: 1}}
  - {after: 500ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}, {name: d, weight: 1}], rebalance: false, maxSurge: 25%}}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 0}, {name: c, weight: 3}, {name: d, weight: 1}], rebalance: false, maxSurge: 2, failoverAfter: 5s}}}
  - {after: 3s, setImage: {workload: w0, image: v7big}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1, minReplicas: 1}, {name: d, weight: 3, tier: 1}], rebalance: true, maxSurge: 100%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}}}
  - {after: 500ms, memberFault: {kind: cutOffAfterWriteAndKillSender, member: b, for: 20s}}
  - {after: 2s, memberFault: {kind: allNodesDown, member: c, for: 20s}}
  - {after: 2s, memberFault: {kind: rejectWrites, member: b, for: 3m0s}}
  - {after: 2s, annotate: {workload: w0, key: shoal.dev/retry-rollout, value: "9"}}
  - {setImage: {workload: w0, image: v10}}
  - {after: 500ms, scale: {workload: w0, replicas: 3}}
