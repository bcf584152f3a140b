rule: a move whose target has become too small for the last ordinals asks for room
history:
  seed: 314300
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [3], region: west, startup: 2s}}
  - {join: {member: c, slots: [6, 6], region: east, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, minReplicas: 2}, {name: c, weight: 1, tier: 1, minReplicas: 2}], rebalance: false, maxSurge: 25%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, minReplicas: 2}, {name: c, weight: 1, tier: 1, minReplicas: 2}], rebalance: false, maxSurge: 25%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 2, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, minReplicas: 2}, {name: c, weight: 1, tier: 1, minReplicas: 2}], rebalance: false, maxSurge: 25%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 1m3s, hostFault: {kind: killController, for: 45s}}
  - {after: 10.03s, scale: {workload: w0, replicas: 3}}
  - {after: 3s, moveApplication: {id: "4", from: b, to: c, replicas: 0}}
  - {after: 65ms, setImage: {workload: w0, image: v5big}}
