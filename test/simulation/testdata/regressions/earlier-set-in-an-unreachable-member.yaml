rule: a set that meets the ordinals of an earlier set of its name goes on once those are deleted
history:
  seed: 670535007
  setup:
  - {join: {member: a, slots: [6, 6], region: east, startup: 2s}}
  - {join: {member: b, slots: [3], startup: 2s}}
  - {join: {member: c, slots: [3, 3], startup: 20s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, minReplicas: 2}, {name: b, weight: 2, minReplicas: 3}, {name: c, weight: 1}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 12, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m10.08s, hostFault: {kind: rebuild}}
  - {after: 17m7.615s, memberFault: {kind: cutOffAfterWriteAndKillSender, member: b, for: 8s}}
  - {after: 25ms, delete: {workload: w0, orphan: true, recreateAfter: 1s}}
