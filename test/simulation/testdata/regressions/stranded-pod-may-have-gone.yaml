rule: a stranded pod that may have gone excuses no shrink
history:
  seed: 425070
  setup:
  - {join: {member: a, slots: [3, 3], startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: west, cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 2, failover: Automatic, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m0.5s, memberFault: {kind: delayWriteAndKillSender, member: b, for: 2s}}
  - {memberFault: {kind: delayWriteAndLoseNext, member: c, for: 20s}}
  - {after: 3s, memberFault: {kind: refusePods, member: c, for: 2s}}
  - {after: 15ms, hostFault: {kind: killController, for: 8s}}
  - {after: 50ms, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {after: 500ms, move: {workload: w0, id: "3", from: a, to: b, replicas: 1, undoAfter: 1s}}
  - {after: 3s, scale: {workload: w0, replicas: 10}}
  - {hostFault: {kind: secondLeader, for: 45s}}
  - {memberFault: {kind: staleCaches, member: c, for: 45s}}
  - {after: 2s, memberFault: {kind: oneNodeDown, member: b, for: 40m0s}}
  - {memberFault: {kind: delayWrite, member: c, for: 40m0s}}
  - {after: 50ms, memberFault: {kind: staleCaches, member: b, for: 7m0s}}
