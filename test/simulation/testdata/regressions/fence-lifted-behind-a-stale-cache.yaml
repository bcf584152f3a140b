rule: a write that was planned under a fence may stop pods after the fence is lifted
history:
  seed: 660123897
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: west, startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 5, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 0, firstOrdinal: 0}, {name: b, weight: 1, firstOrdinal: 10}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 2, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, tier: 1}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, tier: 1, firstOrdinal: 0}, {name: b, weight: 0, firstOrdinal: 10}], rebalance: true, maxSurge: 25%, failover: Automatic}}}
  - {after: 1m12.08s, memberFault: {kind: backUpAndRestore, member: a, for: 20s}}
  - {after: 10s, taint: {member: a, key: shoal.dev/fenced, for: 8s}}
  - {after: 2.1s, hostFault: {kind: staleCacheAndSecondLeader, for: 8s}}
