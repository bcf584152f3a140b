rule: maxReplicas 0 stops nothing in the member that holds the data, also during a move
history:
  seed: 508203
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: west, startup: 20s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Weighted, clusters: [{name: a, weight: 0}, {name: b, weight: 0, maxReplicas: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 0}, {name: b, weight: 0, maxReplicas: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 2, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 0}, {name: b, weight: 0, maxReplicas: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m0s, memberFault: {kind: cutOffAfterWriteAndKillSender, member: c, for: 8s}}
  - {after: 15ms, moveApplication: {id: "2", from: b, to: a, replicas: 0}}
  - {after: 50ms, setImage: {workload: w1, image: bad3}}
  - {after: 15m43.015s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 3, maxReplicas: 0}, {name: b, weight: 3}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%}}
