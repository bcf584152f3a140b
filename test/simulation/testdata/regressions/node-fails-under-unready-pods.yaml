rule: a shrink may remove unready pods whose node has failed since it was planned
history:
  seed: 1065922
  setup:
  - {join: {member: a, slots: [30, 30], region: west, cacheLag: 300ms, startup: 20s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: east, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 9, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 3}, {name: b, weight: 2}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%, failover: Manual}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w1, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 2}, {name: b, weight: 1, tier: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 5.05s, memberFault: {kind: allNodesDown, member: a, for: 45s}}
  - {setPlacement: {workload: w1, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 2, failover: Manual}}}
