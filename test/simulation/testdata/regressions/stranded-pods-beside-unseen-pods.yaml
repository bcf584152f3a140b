rule: a shrink keeps the pods on dead nodes, although the cache of pods lacks newer ones
history:
  seed: 1033609
  setup:
  - {join: {member: a, slots: [6, 6], startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 20s}}
  - {join: {member: c, slots: [6, 6], startup: 20s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 0}, {name: b, weight: 3}, {name: c, weight: 1}], rebalance: false, maxSurge: 2, failover: Automatic, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 20s, memberFault: {kind: cutOff, member: b, for: 2s}}
  - {memberFault: {kind: oneNodeDown, member: b, for: 3m0s}}
  - {after: 500ms, scale: {workload: w0, replicas: 12}}
  - {after: 500ms, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 2}, {name: b, weight: 1}, {name: c, weight: 3, minReplicas: 2}], rebalance: false, maxSurge: 100%, failover: Automatic}}}
  - {after: 15ms, memberFault: {kind: staleCaches, member: b, for: 45s}}
