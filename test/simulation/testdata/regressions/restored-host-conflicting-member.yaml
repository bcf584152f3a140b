rule: a restored host takes unclaimed ordinals from a member with a conflict
history:
  seed: 99717
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 20s}}
  - {join: {member: b, slots: [30, 30], region: west, startup: 20s}}
  - {join: {member: c, slots: [6, 6], startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, maxReplicas: 2}, {name: c, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 50ms, memberFault: {kind: oneNodeDown, member: a, for: 40m0s}}
  - {hostFault: {kind: killController, for: 45s}}
  - {after: 500ms, hostFault: {kind: backUpAndRestore, for: 20s}}
  - {move: {workload: w0, id: "2", from: a, to: c, replicas: 2}}
  - {after: 500ms, memberFault: {kind: delayWriteAndLoseNext, member: c, for: 3m0s}}
  - {taint: {member: b, key: shoal.dev/drained, for: 8s}}
  - {after: 15ms, taint: {member: b, key: shoal.dev/fenced, for: 8s}}
  - {after: 50ms, createUnmanaged: {member: b, workload: w0, replicas: 2}}
  - {after: 2s, memberFault: {kind: delayWrite, member: b, for: 3m0s}}
  - {scale: {workload: w0, replicas: 6}}
  - {after: 15ms, memberFault: {kind: oneNodeDown, member: b, for: 8s}}
  - {after: 50ms, hostFault: {kind: killController, for: 8s}}
  - {after: 50ms, hostFault: {kind: killController, for: 8s}}
  - {after: 50ms, hostFault: {kind: secondLeader, for: 45s}}
  - {after: 2s, hostFault: {kind: killController, for: 45s}}
  - {after: 2s, taint: {member: a, key: shoal.dev/cordoned, for: 8s}}
