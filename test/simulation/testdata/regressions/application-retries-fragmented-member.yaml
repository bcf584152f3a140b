rule: an application does not go on trying a member in which it fits only if its largest pods come first
history:
  seed: 106977
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [6, 6], region: east, cacheLag: 300ms, startup: 2s}}
  - {applyApplication: {metadata: {name: shop, namespace: shop}, spec: {colocate: {clusters: 1}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 1}], rebalance: false, maxSurge: 25%, failover: Automatic}}}}
  - {apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 1}], rebalance: false, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  - {apply: {kind: FleetDeployment, metadata: {name: w1, namespace: shop, labels: {shoal.dev/application: shop}}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1}, {name: b, weight: 1}], rebalance: false, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m2s, setApplicationPlacement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 3}], rebalance: true, maxSurge: 100%, failover: Automatic}}
  - {taint: {member: b, key: shoal.dev/fenced, for: 40m0s}}
  - {after: 50ms, setImage: {workload: w1, image: v3big}}
