rule: pods that a stale cache shows as unschedulable are not counted on to go before one on a dead node
history:
  seed: 710345660
  setup:
  - {join: {member: a, slots: [3], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 3}, {name: b, weight: 1, standby: {mode: Hot, replicas: 25%}}], rebalance: false, maxSurge: 25%, failover: Manual}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 3s, taint: {member: a, key: shoal.dev/fenced, for: 20s}}
  - {after: 50ms, memberFault: {kind: allNodesDown, member: b, for: 20s}}
  - {after: 4.5s, memberFault: {kind: oneNodeDown, member: b, for: 45s}}
  - {after: 10s, scale: {workload: w0, replicas: 10}}
  - {after: 2s, memberFault: {kind: stalePods, member: b, for: 8s}}
  - {after: 2s, taint: {member: a, key: shoal.dev/cordoned, for: 8s}}
  - {after: 3.55s, scale: {workload: w0, replicas: 10}}
