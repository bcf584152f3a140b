rule: a second leader puts no retention policy back while pods stop
history:
  seed: 380731
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [3], region: west, startup: 20s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {join: {member: d, slots: [3], startup: 20s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 0}, {name: c, weight: 2, maxReplicas: 3}, {name: d, weight: 1}], rebalance: true, maxSurge: 2}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 2, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 10, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3}, {name: c, weight: 3, tier: 1}, {name: d, weight: 3}], rebalance: false, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 500ms, move: {workload: w0, id: "2", from: a, to: b, replicas: 1}}
  - {after: 50ms, move: {workload: w1, id: "3", from: b, to: a, replicas: 2, undoAfter: 10s}}
  - {hostFault: {kind: secondLeader, for: 45s}}
  - {after: 15ms, hostFault: {kind: staleCacheAndSecondLeader, for: 8s}}
  - {after: 500ms, memberFault: {kind: delayWriteAndLoseNext, member: a, for: 8s}}
  - {after: 10s, setPlacement: {workload: w1, placement: {policy: Capacity, clusters: [{name: a, weight: 0, minReplicas: 3}, {name: b, weight: 1}, {name: c, weight: 1, tier: 1}, {name: d, weight: 2}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
  - {after: 2s, setImage: {workload: w0, image: v5}}
