rule: a member that holds the data is scaled down, also if it was cut off during the edit
history:
  seed: 117367
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [6, 6], startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: west, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Weighted, clusters: [{name: a, weight: 2, tier: 1}, {name: b, weight: 0}, {name: c, weight: 1, tier: 1}], rebalance: false, maxSurge: 2, failoverAfter: 5s}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2, tier: 1}, {name: b, weight: 0}, {name: c, weight: 1, tier: 1}], rebalance: false, maxSurge: 2, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2, tier: 1}, {name: b, weight: 0}, {name: c, weight: 1, tier: 1}], rebalance: false, maxSurge: 2, failoverAfter: 5s}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 31m45s, moveApplication: {id: "2", from: c, to: b, replicas: 0}}
  - {after: 15ms, memberFault: {kind: cutOffAfterWriteAndKillSender, member: b, for: 40m0s}}
  - {after: 15ms, scale: {workload: w1, replicas: 5}}
  - {after: 10s, scale: {workload: w1, replicas: 1}}
  - {after: 35.065s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 3, tier: 1}, {name: c, weight: 1}], rebalance: false, maxSurge: 25%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}}
