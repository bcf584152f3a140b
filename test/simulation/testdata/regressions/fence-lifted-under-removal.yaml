rule: a removal that was sent under a fence may arrive after it is lifted
history:
  seed: 303316
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 20s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {join: {member: d, slots: [6, 6], region: east, startup: 20s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Packed, clusters: [{name: a, weight: 2}, {name: c, weight: 1, tier: 1, maxReplicas: 4}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 2}, {name: c, weight: 1, tier: 1, maxReplicas: 4}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 2}, {name: c, weight: 1, tier: 1, maxReplicas: 4}, {name: d, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 1m8s, memberFault: {kind: loseReplyAndDelayNext, member: a, for: 2s}}
  - {after: 2m3s, taint: {member: a, key: shoal.dev/fenced, for: 2s}}
