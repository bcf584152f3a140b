rule: a suspended workload whose pods fail is Stalled, because no other member will start one
history:
  seed: 1057281
  setup:
  - {join: {member: a, slots: [6, 6], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [3, 3], region: east, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: c, weight: 0}], rebalance: true, maxSurge: 100%, failover: Manual}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 3.015s, pause: {workload: w0, paused: true, suspend: true}}
  - {after: 10s, setPlacement: {workload: w0, placement: {policy: Capacity, clusters: [{name: a, weight: 2, standby: {mode: Warm, replicas: 25%}}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 2, failover: Automatic}}}
  - {after: 50ms, scale: {workload: w0, replicas: 10}}
  - {after: 3m1s, memberFault: {kind: crashPods, member: a, for: 2h0m0s}}
  - {after: 21m35s, move: {workload: w0, id: "7", from: c, to: b, replicas: 1, stopFirst: true, undoAfter: 1s}}
