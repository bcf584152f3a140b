rule: maxReplicas 0 does not take the share of the unreachable member that holds the data
history:
  seed: 502188
  setup:
  - {join: {member: a, slots: [6, 6], region: east, startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: east, startup: 20s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w2, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 11m26.115s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 2, tier: 1}, {name: b, weight: 0, tier: 1}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 2}}
  - {after: 15ms, memberFault: {kind: cutOffWithLaterMembers, member: a, for: 40m0s}}
  - {after: 1s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 1, maxReplicas: 0}, {name: b, weight: 3}, {name: c, weight: 3}], rebalance: false, maxSurge: 2}}
