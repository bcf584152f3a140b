rule: ordinals that maxReplicas keeps out of the next member do not return to the fenced one
history:
  seed: 114162
  setup:
  - {join: {member: a, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {join: {member: b, slots: [3, 3], region: east, startup: 20s}}
  - {join: {member: c, slots: [6, 6], startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3, minReplicas: 3}, {name: c, weight: 3}], rebalance: false, maxSurge: 25%}}}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3, minReplicas: 3}, {name: c, weight: 3}], rebalance: false, maxSurge: 25%}, rollout: {maxClusters: 1, onFailure: Halt}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3, minReplicas: 3}, {name: c, weight: 3}], rebalance: false, maxSurge: 25%}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w2, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 2, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 3, minReplicas: 3}, {name: c, weight: 3}], rebalance: false, maxSurge: 25%}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m13.5s, taint: {member: c, key: shoal.dev/fenced, for: 7m0s}}
  - {after: 6m3s, setApplicationPlacement: {policy: Weighted, clusters: [{name: a, weight: 0}, {name: b, weight: 2, maxReplicas: 1}], rebalance: true, maxSurge: 2, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}}
  - {after: 3.515s, taint: {member: a, key: shoal.dev/fenced, for: 45s}}
