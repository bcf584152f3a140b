rule: a member must have room for the minReplicas that Duplicated gives it
history:
  seed: 313825
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: east, cacheLag: 300ms, startup: 20s}}
  - {join: {member: c, slots: [3, 3], startup: 20s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Duplicated, clusters: [{name: a, weight: 0}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1, minReplicas: 3}], rebalance: true, maxSurge: 25%, failover: Manual}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Duplicated, clusters: [{name: a, weight: 0}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1, minReplicas: 3}], rebalance: true, maxSurge: 25%, failover: Manual}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Duplicated, clusters: [{name: a, weight: 0}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1, minReplicas: 3}], rebalance: true, maxSurge: 25%, failover: Manual}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
