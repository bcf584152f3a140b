rule: a member that is left with old pods is not waited for to show whether a revision runs
history:
  seed: 630061535
  setup:
  - {join: {member: a, slots: [3], startup: 20s}}
  - {join: {member: b, slots: [3, 3], region: east, startup: 20s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 1}], rebalance: false, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 16m45.05s, memberFault: {kind: refusePods, member: a, for: 3m0s}}
  - {after: 40s, scale: {workload: w0, replicas: 9}}
  - {after: 2m0s, setImage: {workload: w0, image: bad3}}
  - {after: 3.065s, taint: {member: b, key: shoal.dev/fenced, for: 20s}}
  - {after: 15m3s, memberFault: {kind: allNodesDown, member: b, for: 40m0s}}
