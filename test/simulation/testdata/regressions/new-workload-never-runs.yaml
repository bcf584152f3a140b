rule: a workload that has never run is tried in other members until it is corrected
history:
  seed: 4657
  setup:
  - {join: {member: a, slots: [3, 3], region: east, cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [3, 3], region: west, startup: 2s}}
  - {join: {member: c, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 2, tier: 1}, {name: b, weight: 2}, {name: c, weight: 0}], rebalance: false, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, minReplicas: 2}, {name: b, weight: 1}, {name: c, weight: 1, tier: 1}], rebalance: false, maxSurge: 25%, failover: Automatic}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m14.5s, scale: {workload: w0, replicas: 3}}
  - {after: 15m6.05s, setImage: {workload: w1, image: bad6}}
  - {memberFault: {kind: backUpAndRestoreWhileCutOff, member: b, for: 20s}}
  - {after: 1s, delete: {workload: w1, recreateAfter: 1m0s}}
  - {after: 10.065s, setImage: {workload: w0, image: v7big}}
  - {after: 550ms, hostFault: {kind: killController, for: 45s}}
