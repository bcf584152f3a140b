rule: a lost member that returns with a conflict is lost no more
history:
  seed: 909346
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [6, 6], region: west, startup: 2s}}
  - {join: {member: c, slots: [6, 6], cacheLag: 300ms, startup: 2s}}
  - {join: {member: d, slots: [30, 30], cacheLag: 300ms, startup: 20s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 9, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, standby: {mode: Hot, replicas: 25%}}, {name: b, weight: 1, standby: {mode: Cold, replicas: 25%}}, {name: c, weight: 2}, {name: d, weight: 0}], rebalance: false, maxSurge: 2, failover: Automatic, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 50ms, memberFault: {kind: cutOffThreeTimes, member: c, for: 40m0s}}
  - {after: 3s, scale: {workload: w0, replicas: 1}}
  - {after: 50ms, move: {workload: w0, id: "3", from: b, to: c, replicas: 1}}
  - {after: 50ms, hostFault: {kind: down, for: 45s}}
  - {after: 2s, setImage: {workload: w0, image: v4}}
  - {after: 15ms, scale: {workload: w0, replicas: 4}}
  - {after: 15ms, pause: {workload: w0, paused: true, suspend: false}}
  - {after: 50ms, scale: {workload: w0, replicas: 3}}
  - {after: 10s, setImage: {workload: w0, image: bad8}}
  - {scale: {workload: w0, replicas: 6}}
  - {after: 50ms, setImage: {workload: w0, image: v1}}
  - {after: 500ms, memberFault: {kind: delayWriteAndKillSender, member: d, for: 20s}}
  - {deleteCopy: {member: a, workload: w0}}
  - {after: 50ms, memberFault: {kind: cutOff, member: c, for: 20s}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 2, tier: 1, minReplicas: 3}, {name: d, weight: 1, standby: {mode: Hot, replicas: 25%}}], rebalance: true, maxSurge: 25%, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}}}
  - {after: 10s, scale: {workload: w0, replicas: 3}}
  - {createUnmanaged: {member: c, workload: w0, replicas: 2}}
  - {after: 2s, scale: {workload: w0, replicas: 6}}
