rule: a lost member that returns full is lost no more
history:
  seed: 2406110
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [6, 6], region: west, startup: 2s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {join: {member: d, slots: [3], cacheLag: 300ms, startup: 20s}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 10, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 2}, {name: b, weight: 2, minReplicas: 1}, {name: c, weight: 1}, {name: d, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 10, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 0, tier: 1}, {name: c, weight: 0, maxReplicas: 4}, {name: d, weight: 1, tier: 1, maxReplicas: 3}], rebalance: true, maxSurge: 2, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 1m0.015s, memberFault: {kind: delayWrite, member: b, for: 7m0s}}
  - {after: 2s, memberFault: {kind: oneNodeDown, member: a, for: 40m0s}}
  - {after: 50ms, setImage: {workload: w1, image: bad2}}
  - {after: 3s, taint: {member: c, key: shoal.dev/cordoned, for: 3m0s}}
  - {after: 50ms, scale: {workload: w1, replicas: 6}}
  - {after: 3s, hostFault: {kind: secondLeader, for: 45s}}
  - {createUnmanaged: {member: b, workload: w0, replicas: 2}}
  - {after: 50ms, taint: {member: b, key: shoal.dev/fenced, for: 40m0s}}
  - {after: 500ms, createUnmanaged: {member: c, workload: w1, replicas: 2}}
  - {after: 50ms, setPlacement: {workload: w1, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1}, {name: c, weight: 1, tier: 1}, {name: d, weight: 1}], rebalance: true, maxSurge: 100%, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}}}
  - {after: 50ms, memberFault: {kind: cutOffWithLaterMembers, member: d, for: 3m0s}}
