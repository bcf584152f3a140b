rule: a shrink that no later write could cancel is held to the lowest count that was desired while it was on its way
history:
  seed: 500071094
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {join: {member: d, slots: [3], region: west, startup: 2s}}
  - {after: 1s, apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 12, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Duplicated, clusters: [{name: a, weight: 1, standby: {mode: Cold, replicas: 25%}}, {name: b, weight: 1}, {name: c, weight: 2}, {name: d, weight: 1}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 2s, memberFault: {kind: delayWriteAndLoseNext, member: c, for: 2s}}
  - {deleteCopy: {member: a, workload: w0}}
  - {scaleCopy: {member: d, workload: w0, replicas: 4}}
  - {after: 50ms, hostFault: {kind: down, for: 8s}}
  - {after: 500ms, annotate: {workload: w0, key: shoal.dev/retry-rollout, value: "2"}}
  - {after: 2s, memberFault: {kind: refusePods, member: c, for: 2s}}
  - {after: 500ms, move: {workload: w0, id: "3", from: b, to: a, replicas: 2}}
  - {after: 2s, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {scale: {workload: w0, replicas: 1}}
  - {after: 50ms, taint: {member: a, key: shoal.dev/fenced, for: 2s}}
  - {taint: {member: c, key: shoal.dev/cordoned, for: 45s}}
  - {after: 3s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1}, {name: d, weight: 1, tier: 1, standby: {mode: Hot, replicas: 25%}}], rebalance: false, maxSurge: 25%, failover: Automatic}}}
  - {after: 50ms, createUnmanaged: {member: a, workload: w0, replicas: 2}}
  - {after: 50ms, scale: {workload: w0, replicas: 8}}
  - {after: 10s, annotate: {workload: w0, key: shoal.dev/retry-rollout, value: "8"}}
