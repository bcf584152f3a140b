rule: a restored member stops an ordinal whose pod is still stopping in another member
history:
  seed: 670442625
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [3, 3], startup: 20s}}
  - {join: {member: c, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 3, tier: 1, maxReplicas: 0}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 2, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m0s, memberFault: {kind: backUpAndRestoreWhileCutOff, member: c, for: 7m0s}}
  - {move: {workload: w0, id: restore, from: c, to: b, replicas: 1}}
  - {after: 6s, scale: {workload: w0, replicas: 3}}
  - {after: 50ms, memberFault: {kind: oneNodeDown, member: b, for: 40m0s}}
  - {after: 1s, memberFault: {kind: crashPods, member: c, for: 40m0s}}
