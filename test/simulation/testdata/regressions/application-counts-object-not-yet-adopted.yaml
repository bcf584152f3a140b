rule: an object that has yet to be adopted does not make a member whole
history:
  seed: 508484
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 20s}}
  - {join: {member: b, slots: [30, 30], region: east, startup: 20s}}
  - {join: {member: c, slots: [6, 6], startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Duplicated, clusters: [{name: a, weight: 2}, {name: b, weight: 1}, {name: c, weight: 0}], rebalance: true, maxSurge: 2, failover: Manual}}}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Duplicated, clusters: [{name: a, weight: 2}, {name: b, weight: 1}, {name: c, weight: 0}], rebalance: true, maxSurge: 2, failover: Manual}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Duplicated, clusters: [{name: a, weight: 2}, {name: b, weight: 1}, {name: c, weight: 0}], rebalance: true, maxSurge: 2, failover: Manual}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m2.565s, pause: {workload: w0, paused: false, suspend: true}}
  - {after: 12.515s, taint: {member: a, key: shoal.dev/drained, for: 45s}}
  - {after: 500ms, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {after: 565ms, createUnmanaged: {member: b, workload: w0, replicas: 2}}
