rule: a StatefulSet that is scaled down during a handover converges
history:
  seed: 9595682
  setup:
  - {join: {member: a, slots: [3, 3], cacheLag: 300ms, startup: 20s}}
  - {join: {member: b, slots: [3, 3], startup: 20s}}
  - {join: {member: c, slots: [6, 6], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m2s, move: {workload: w0, id: "2", from: b, to: a, replicas: 1, stopFirst: true}}
  - {after: 15ms, memberFault: {kind: rejectWrites, member: b, for: 45s}}
  - {after: 2s, hostFault: {kind: staleCacheAndSecondLeader, for: 8s}}
  - {after: 10s, setImage: {workload: w0, image: v3}}
  - {after: 15ms, memberFault: {kind: blockScheduling, member: b, for: 7m0s}}
  - {after: 15ms, hostFault: {kind: rebuild}}
  - {after: 2s, taint: {member: a, key: shoal.dev/fenced, for: 8s}}
  - {after: 10s, memberFault: {kind: delayWriteAndLoseNext, member: b, for: 2s}}
  - {after: 15ms, memberFault: {kind: staleCopies, member: a, for: 8s}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Capacity, clusters: [{name: a, weight: 2}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: false, maxSurge: 25%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}}}
  - {after: 15ms, memberFault: {kind: refuseCredentials, member: a, for: 8s}}
  - {after: 2s, scale: {workload: w0, replicas: 2}}
  - {after: 3s, memberFault: {kind: cutOff, member: a, for: 40m0s}}
  - {after: 10s, hostFault: {kind: staleCache, for: 45s}}
  - {move: {workload: w0, id: "6", from: b, to: a, replicas: 2, undoAfter: 10s}}
