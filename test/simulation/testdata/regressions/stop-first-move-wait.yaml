rule: a stop-first move does not wait for more than its own replicas to stop
history:
  seed: 1112413
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [6, 6], region: west, startup: 2s}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 2}], rebalance: false, maxSurge: 25%, failover: Manual}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 1m10s, hostFault: {kind: staleCacheAndSecondLeader, for: 45s}}
  - {scale: {workload: w0, replicas: 11}}
  - {after: 10s, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {after: 3s, taint: {member: a, key: shoal.dev/fenced, for: 2s}}
  - {after: 500ms, hostFault: {kind: loseReplies, for: 8s}}
  - {after: 500ms, memberFault: {kind: blockScheduling, member: b, for: 3m0s}}
  - {after: 2s, memberFault: {kind: cutOff, member: a, for: 7m0s}}
  - {after: 10s, move: {workload: w0, id: "4", from: b, to: a, replicas: 1, stopFirst: true}}
  - {after: 10s, memberFault: {kind: allNodesDown, member: b, for: 40m0s}}
  - {after: 3s, hostFault: {kind: backUpAndRestore, for: 7m0s}}
  - {after: 3s, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 0}], rebalance: false, maxSurge: 25%, failover: Manual, failoverAfter: 5s}}}
