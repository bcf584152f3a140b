rule: after a move is undone, the pod that it was stopping may be the lowest, so a scale-down does not count on it
history:
  seed: 690511213
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [3, 3], startup: 2s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}], rebalance: true, maxSurge: 25%, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 2, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {deleteLag: 4s}
  actions:
  - {after: 1m15s, move: {workload: w0, id: "3", from: b, to: a, replicas: 1, undoAfter: 1s}}
  - {after: 2s, removeMember: a}
  - {after: 50ms, scale: {workload: w0, replicas: 2}}
  - {after: 500ms, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 1, standby: {mode: Warm, replicas: 25%}}, {name: b, weight: 0}], rebalance: true, maxSurge: 2}}}
