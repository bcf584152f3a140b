rule: the status stops naming the time of a retry once it has passed, also during a rollout
history:
  seed: 6038832
  setup:
  - {join: {member: a, slots: [3], startup: 20s}}
  - {join: {member: b, slots: [6, 6], startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}, {name: b, weight: 2, tier: 1, firstOrdinal: 10}], rebalance: true, maxSurge: 100%, failover: Automatic, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 10, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 2, tier: 1}, {name: b, weight: 1}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m10s, memberFault: {kind: crashPods, member: b, for: 40m0s}}
  - {after: 15m0s, taint: {member: b, key: shoal.dev/drained, for: 7m0s}}
  - {after: 15m7s, scale: {workload: w0, replicas: 1}}
  - {after: 17m13s, scale: {workload: w0, replicas: 6}}
  - {after: 15ms, setImage: {workload: w0, image: bad10}}
