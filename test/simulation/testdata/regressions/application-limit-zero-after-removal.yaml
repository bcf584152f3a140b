rule: maxReplicas 0 stops nothing in the member that holds the data, also after it has rejoined
history:
  seed: 543349
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 20s}}
  - {join: {member: c, slots: [3], cacheLag: 300ms, startup: 2s}}
  - {join: {member: d, slots: [3], region: east, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3}, {name: c, weight: 1}, {name: d, weight: 2}], rebalance: false, maxSurge: 2, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3}, {name: c, weight: 1}, {name: d, weight: 2}], rebalance: false, maxSurge: 2, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 2, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3}, {name: c, weight: 1}, {name: d, weight: 2}], rebalance: false, maxSurge: 2, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 500ms, moveApplication: {id: "2", from: b, to: a, replicas: 0}}
  - {after: 10s, removeMember: a}
  - {after: 15m45.065s, setApplicationPlacement: {policy: Capacity, clusters: [{name: a, weight: 3, maxReplicas: 0}, {name: b, weight: 3, tier: 1}, {name: c, weight: 1}, {name: d, weight: 0}], rebalance: true, maxSurge: 100%, failoverAfter: 5s}}
