rule: an application does not go on trying a member that has room for an even part, but not for what its other member cannot take
history:
  seed: 209711
  setup:
  - {join: {member: a, slots: [6, 6], startup: 20s}}
  - {join: {member: b, slots: [3], region: west, startup: 2s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 2}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3, maxReplicas: 4}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3, maxReplicas: 4}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3, maxReplicas: 4}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w2, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3, maxReplicas: 4}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m0.05s, setApplicationPlacement: {policy: Packed, clusters: [{name: a, weight: 2}, {name: b, weight: 2}, {name: c, weight: 2, tier: 1}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s}}
  - {after: 15m20.515s, taint: {member: a, key: shoal.dev/drained, for: 2s}}
  - {pause: {workload: w1, paused: true, suspend: true}}
  - {after: 20.08s, scale: {workload: w0, replicas: 5}}
  - {after: 15ms, scale: {workload: w1, replicas: 10}}
