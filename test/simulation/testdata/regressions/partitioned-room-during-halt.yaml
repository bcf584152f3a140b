rule: a partitioned set's room during a halt is for the revision of its new pods
history:
  seed: 2444190
  setup:
  - {join: {member: a, slots: [3], startup: 2s}}
  - {join: {member: b, slots: [3], region: east, startup: 20s}}
  - {join: {member: c, slots: [3], region: west, startup: 20s}}
  - {join: {member: d, slots: [3], region: east, startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 3, firstOrdinal: 0}, {name: b, weight: 3, tier: 1, firstOrdinal: 10}, {name: c, weight: 3, minReplicas: 1, firstOrdinal: 20}, {name: d, weight: 3, firstOrdinal: 30}], rebalance: false, maxSurge: 2, failover: Automatic}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 500ms, scale: {workload: w0, replicas: 3}}
  - {after: 15ms, setImage: {workload: w0, image: bad3}}
  - {after: 3s, scale: {workload: w0, replicas: 6}}
  - {after: 500ms, setPartition: {workload: w0, partition: 3}}
  - {after: 15ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 3, firstOrdinal: 10}, {name: c, weight: 1, minReplicas: 3, firstOrdinal: 20}], rebalance: true, maxSurge: 25%, failover: Automatic}}}
  - {setImage: {workload: w0, image: v7big}}
  - {after: 2s, memberFault: {kind: cutOffThreeTimes, member: d, for: 2s}}
  - {after: 3s, hostFault: {kind: killController, for: 8s}}
