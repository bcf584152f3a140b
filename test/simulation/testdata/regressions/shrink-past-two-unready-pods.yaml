rule: a set shrinks past two pods that are not Ready
history:
  seed: 271721
  setup:
  - {join: {member: a, slots: [30, 30], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [6, 6], startup: 2s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 3}, {name: b, weight: 1}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 3, minReplicas: 2}, {name: b, weight: 1}, {name: c, weight: 3, tier: 1}], rebalance: false, maxSurge: 2, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 16m0s, setImage: {workload: w0, image: bad2}}
  - {after: 35s, memberFault: {kind: oneNodeDown, member: b, for: 7m0s}}
  - {after: 10s, annotate: {workload: w1, key: shoal.dev/rebalance, value: "3"}}
  - {after: 10s, taint: {member: c, key: shoal.dev/cordoned, for: 45s}}
  - {after: 35s, scale: {workload: w0, replicas: 1}}
  - {after: 3s, memberFault: {kind: cutOffWithLaterMembers, member: b, for: 8s}}
