rule: a set waits for no evidence from a member whose evicted pods cannot be replaced
history:
  seed: 1050633
  setup:
  - {join: {member: a, slots: [30, 30], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [3], startup: 2s}}
  - {join: {member: c, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2, firstOrdinal: 0}, {name: b, weight: 2, firstOrdinal: 10}, {name: c, weight: 1, tier: 1, minReplicas: 3, firstOrdinal: 20}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 2m3s, memberFault: {kind: failPodStarts, member: b, for: 2h0m0s}}
  - {after: 17m1.5s, memberFault: {kind: oneNodeDown, member: c, for: 40m0s}}
  - {memberFault: {kind: crashPods, member: a, for: 2h0m0s}}
  - {after: 16m10s, move: {workload: w0, id: "3", from: a, to: b, replicas: 1, stopFirst: true, undoAfter: 10s}}
