rule: a shrink may have picked good pods while stranded ones passed for Ready
history:
  seed: 420966
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [6, 6], region: east, startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: west, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  - {deleteLag: 4s}
  actions:
  - {after: 15ms, move: {workload: w0, id: "2", from: a, to: b, replicas: 2}}
  - {after: 500ms, scaleCopy: {member: c, workload: w0, replicas: 4}}
  - {after: 50ms, memberFault: {kind: cutOffThreeTimes, member: a, for: 2s}}
  - {after: 15ms, hostFault: {kind: killController, for: 1s}}
  - {scale: {workload: w0, replicas: 12}}
  - {after: 2s, annotate: {workload: w0, key: shoal.dev/rebalance, value: "4"}}
  - {taint: {member: a, key: shoal.dev/fenced, for: 20s}}
  - {setImage: {workload: w0, image: v5}}
  - {removeMember: b}
  - {after: 10s, hostFault: {kind: killController, for: 1s}}
  - {scale: {workload: w0, replicas: 8}}
  - {after: 10s, removeMember: c}
  - {scale: {workload: w0, replicas: 9}}
  - {after: 500ms, memberFault: {kind: delayWriteAndLoseNext, member: b, for: 2s}}
  - {after: 15ms, memberFault: {kind: cutOff, member: b, for: 40m0s}}
  - {after: 3s, memberFault: {kind: oneNodeDown, member: a, for: 45s}}
