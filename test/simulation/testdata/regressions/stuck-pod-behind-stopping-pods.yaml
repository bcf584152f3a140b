rule: pods that are to stop do not hide a stuck one
history:
  seed: 81348
  setup:
  - {join: {member: a, slots: [6, 6], startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [3], startup: 2s}}
  - {join: {member: d, slots: [3], startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 3, tier: 1}, {name: d, weight: 0}], rebalance: true, maxSurge: 100%, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {pause: {workload: w0, paused: false, suspend: false}}
  - {after: 2s, setImage: {workload: w0, image: bad3}}
  - {after: 35s, move: {workload: w0, id: "4", from: b, to: a, replicas: 2}}
  - {after: 35s, memberFault: {kind: cutOffAfterWriteAndKillSender, member: b, for: 45s}}
  - {after: 35s, pause: {workload: w0, paused: true, suspend: false}}
  - {after: 2s, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 2}, {name: b, weight: 1}, {name: c, weight: 3}, {name: d, weight: 1}], rebalance: true, maxSurge: 100%}}}
  - {after: 3s, move: {workload: w0, id: "7", from: c, to: d, replicas: 1}}
  - {after: 2s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1}, {name: c, weight: 1}, {name: d, weight: 1}], rebalance: false, maxSurge: 25%}}}
  - {after: 10s, pause: {workload: w0, paused: true, suspend: false}}
  - {after: 10s, hostFault: {kind: killController, for: 8s}}
  - {after: 2m0s, setPlacement: {workload: w0, placement: {policy: Capacity, clusters: [{name: a, weight: 1, tier: 1}, {name: c, weight: 1}, {name: d, weight: 1, tier: 1, standby: {mode: Cold, replicas: 25%}}], rebalance: true, maxSurge: 25%}}}
