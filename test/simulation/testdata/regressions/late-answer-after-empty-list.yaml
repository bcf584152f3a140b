rule: the answer to a write does not bring back a copy that a later list has shown to be gone
history:
  seed: 690491464
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 20s}}
  - {join: {member: c, slots: [30, 30], region: east, startup: 2s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 0, standby: {mode: Cold, replicas: 25%}}], rebalance: true, maxSurge: 25%}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m13s, taint: {member: a, key: shoal.dev/fenced, for: 20s}}
  - {after: 1.05s, memberFault: {kind: cutOff, member: a, for: 2s}}
  - {after: 2s, deleteCopy: {member: a, workload: w0}}
  - {after: 2s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3}, {name: c, weight: 1}], rebalance: false, maxSurge: 2}}}
