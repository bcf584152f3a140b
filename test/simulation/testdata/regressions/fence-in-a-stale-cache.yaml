rule: a plan that saw a fence may remove the pods on that member's dead nodes
history:
  seed: 610268455
  setup:
  - {join: {member: a, slots: [3, 3], region: west, startup: 2s}}
  - {join: {member: b, slots: [3, 3], region: west, cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [30, 30], region: east, cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 7, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 1, minReplicas: 3}, {name: b, weight: 1}], rebalance: true, maxSurge: 25%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 3s, memberFault: {kind: cutOff, member: a, for: 40m0s}}
  - {after: 15ms, memberFault: {kind: oneNodeDown, member: b, for: 7m0s}}
  - {taint: {member: b, key: shoal.dev/fenced, for: 2s}}
  - {after: 500ms, hostFault: {kind: staleCache, for: 8s}}
