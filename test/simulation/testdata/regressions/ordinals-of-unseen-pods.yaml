rule: ordinals stay claimed while a set counts pods that have not been seen
history:
  seed: 1766373
  setup:
  - {join: {member: a, slots: [3, 3], startup: 2s}}
  - {join: {member: b, slots: [6, 6], region: east, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}], rebalance: false, maxSurge: 25%}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 2s, memberFault: {kind: stopControllers, member: a, for: 2s}}
  - {after: 500ms, scale: {workload: w0, replicas: 4}}
  - {after: 2s, memberFault: {kind: cutOff, member: b, for: 8s}}
  - {after: 500ms, move: {workload: w0, id: "3", from: a, to: b, replicas: 2, undoAfter: 10s}}
  - {after: 50ms, hostFault: {kind: killController, for: 1s}}
  - {after: 15ms, setImage: {workload: w0, image: bad4}}
  - {after: 50ms, memberFault: {kind: staleCopies, member: a, for: 2s}}
  - {after: 15ms, memberFault: {kind: stalePods, member: b, for: 40m0s}}
  - {after: 3s, memberFault: {kind: staleCopies, member: a, for: 7m0s}}
  - {after: 2s, memberFault: {kind: oneNodeDown, member: b, for: 2s}}
  - {after: 2s, pause: {workload: w0, paused: true, suspend: false}}
  - {after: 10s, createUnmanaged: {member: a, workload: w0, replicas: 2}}
  - {after: 2s, memberFault: {kind: delayWriteAndKillSender, member: b, for: 40m0s}}
  - {after: 10s, memberFault: {kind: cutOffAfterWriteAndKillSender, member: a, for: 7m0s}}
  - {after: 10s, memberFault: {kind: refusePods, member: a, for: 2s}}
  - {after: 3s, hostFault: {kind: killController, for: 45s}}
