rule: one member's failing pods do not stand in for another's stranded ones
history:
  seed: 9999
  setup:
  - {join: {member: a, slots: [3], region: east, startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: east, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 2}, {name: b, weight: 1}, {name: c, weight: 3}], rebalance: true, maxSurge: 2, failover: Manual, failoverAfter: 5s}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m0.05s, scale: {workload: w0, replicas: 7}}
  - {memberFault: {kind: failPodStarts, member: b, for: 2h0m0s}}
  - {after: 5m10s, memberFault: {kind: stopControllers, member: c, for: 45s}}
  - {after: 15ms, hostFault: {kind: staleCacheAndSecondLeader, for: 45s}}
  - {move: {workload: w0, id: "3", from: c, to: a, replicas: 2, undoAfter: 10s}}
  - {after: 500ms, memberFault: {kind: oneNodeDown, member: c, for: 45s}}
  - {after: 10s, move: {workload: w0, id: "4", from: b, to: a, replicas: 2, undoAfter: 1s}}
  - {annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {after: 10s, scale: {workload: w0, replicas: 4}}
  - {after: 3s, scale: {workload: w0, replicas: 10}}
  - {scale: {workload: w0, replicas: 4}}
  - {after: 10s, scale: {workload: w0, replicas: 12}}
  - {after: 2s, taint: {member: b, key: shoal.dev/drained, for: 3m0s}}
  - {memberFault: {kind: loseReplyAndDelayNext, member: b, for: 2s}}
  - {after: 15ms, hostFault: {kind: staleCache, for: 8s}}
  - {after: 3s, move: {workload: w0, id: "10", from: a, to: b, replicas: 1, undoAfter: 10s}}
  - {after: 50ms, scale: {workload: w0, replicas: 5}}
  - {after: 15ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 1, minReplicas: 2}, {name: c, weight: 3}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
