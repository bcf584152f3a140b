rule: a move waits for a target that still runs other ordinals
history:
  seed: 528512
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: c, slots: [6, 6], region: west, startup: 20s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 1, minReplicas: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 2, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 10s, setImage: {workload: w0, image: v2}}
  - {after: 15ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: c, weight: 1}], rebalance: false, maxSurge: 2, failoverAfter: 5s}}}
  - {after: 35s, setImage: {workload: w0, image: v4}}
  - {after: 2m0s, scale: {workload: w0, replicas: 6}}
  - {after: 10s, hostFault: {kind: loseReplies, for: 45s}}
  - {after: 3s, memberFault: {kind: refuseCredentials, member: c, for: 20s}}
  - {after: 500ms, move: {workload: w0, id: "6", from: a, to: c, replicas: 2}}
  - {after: 10s, memberFault: {kind: cutOff, member: c, for: 8s}}
  - {after: 50ms, scale: {workload: w0, replicas: 2}}
  - {after: 10s, annotate: {workload: w0, key: shoal.dev/retry-rollout, value: "8"}}
  - {after: 10s, memberFault: {kind: delayWriteAndKillSender, member: c, for: 40m0s}}
  - {after: 500ms, taint: {member: b, key: shoal.dev/drained, for: 40m0s}}
  - {after: 10s, pause: {workload: w0, paused: true, suspend: false}}
  - {after: 50ms, memberFault: {kind: cutOff, member: b, for: 3m0s}}
  - {after: 500ms, hostFault: {kind: killController, for: 45s}}
