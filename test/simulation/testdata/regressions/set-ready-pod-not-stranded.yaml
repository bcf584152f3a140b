rule: a set's Ready pod need not be the stranded one
history:
  seed: 7623403
  setup:
  - {join: {member: a, slots: [6, 6], region: west, startup: 20s}}
  - {join: {member: b, slots: [3], startup: 2s}}
  - {join: {member: c, slots: [3, 3], region: east, startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: c, weight: 1, standby: {mode: Cold, replicas: 25%}, firstOrdinal: 20}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {deleteLag: 4s}
  actions:
  - {after: 1m0.05s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 3, tier: 1, firstOrdinal: 0}, {name: b, weight: 2, tier: 1, firstOrdinal: 10}, {name: c, weight: 2, firstOrdinal: 20}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
  - {after: 50ms, setImage: {workload: w0, image: v1}}
  - {after: 2s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 3, firstOrdinal: 0}, {name: b, weight: 2, firstOrdinal: 10}, {name: c, weight: 1, tier: 1, firstOrdinal: 20}], rebalance: false, maxSurge: 25%, failover: Manual}}}
  - {after: 500ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 3, minReplicas: 2, firstOrdinal: 10}, {name: c, weight: 1, tier: 1, maxReplicas: 4, firstOrdinal: 20}], rebalance: false, maxSurge: 100%, failover: Manual}}}
  - {scale: {workload: w0, replicas: 4}}
  - {after: 500ms, setImage: {workload: w0, image: bad7}}
  - {after: 2s, createUnmanaged: {member: b, workload: w0, replicas: 2}}
  - {after: 500ms, scale: {workload: w0, replicas: 5}}
  - {after: 3s, memberFault: {kind: oneNodeDown, member: c, for: 45s}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 0, firstOrdinal: 0}, {name: b, weight: 2, tier: 1, firstOrdinal: 10}, {name: c, weight: 1, firstOrdinal: 20}], rebalance: true, maxSurge: 100%, failover: Automatic, failoverAfter: 5s}}}
  - {setPlacement: {workload: w0, placement: {policy: Capacity, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 1, firstOrdinal: 10}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
  - {after: 500ms, memberFault: {kind: stalePods, member: c, for: 40m0s}}
