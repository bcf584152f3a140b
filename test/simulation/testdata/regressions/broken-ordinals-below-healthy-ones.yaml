rule: an update that has begun passes healthy pods to reach the broken ones below them
history:
  seed: 3037122
  setup:
  - {join: {member: a, slots: [6, 6], region: west, startup: 2s}}
  - {join: {member: b, slots: [3], startup: 20s}}
  - {join: {member: c, slots: [30, 30], region: east, cacheLag: 300ms, startup: 20s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 0}, {name: c, weight: 0}], rebalance: false, maxSurge: 25%, failoverAfter: 5s}, rollout: {maxClusters: 2, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 3m0.05s, setPartition: {workload: w0, partition: 2}}
  - {after: 35.05s, memberFault: {kind: cutOff, member: a, for: 3m0s}}
  - {after: 10.05s, scale: {workload: w0, replicas: 6}}
  - {after: 50ms, setImage: {workload: w0, image: bad6}}
  - {after: 3m31.5s, setImage: {workload: w0, image: v10}}
  - {after: 1m12.5s, setImage: {workload: w0, image: v12big}}
