rule: an application does not go on trying a member that has room for an even part, but not for what its other member cannot take
history:
  seed: 219371
  setup:
  - {join: {member: a, slots: [3], region: west, startup: 20s}}
  - {join: {member: b, slots: [6, 6], region: west, startup: 2s}}
  - {join: {member: c, slots: [3], startup: 2s}}
  - {join: {member: d, slots: [30, 30], region: east, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 2}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 0}, {name: c, weight: 0}, {name: d, weight: 1}], rebalance: true, maxSurge: 2, failover: Automatic}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 0}, {name: c, weight: 0}, {name: d, weight: 1}], rebalance: true, maxSurge: 2, failover: Automatic}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 2, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 0}, {name: c, weight: 0}, {name: d, weight: 1}], rebalance: true, maxSurge: 2, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w2, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 0}, {name: c, weight: 0}, {name: d, weight: 1}], rebalance: true, maxSurge: 2, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 1m0.5s, scale: {workload: w0, replicas: 9}}
  - {after: 3.5s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3, tier: 1}, {name: c, weight: 0, tier: 1}, {name: d, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}}
