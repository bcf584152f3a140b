rule: a fix reaches a failing ordinal below a Ready pod that outlived a scale to zero
history:
  seed: 610163500
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [3, 3], cacheLag: 300ms, startup: 2s}}
  - {join: {member: c, slots: [3, 3], startup: 2s}}
  - {apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 3, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2}, {name: b, weight: 0}, {name: c, weight: 0, tier: 1}], rebalance: true, maxSurge: 2}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 1m35.05s, memberFault: {kind: oneNodeDown, member: a, for: 40m0s}}
  - {after: 500ms, scale: {workload: w0, replicas: 0}}
  - {after: 10.015s, setImage: {workload: w0, image: bad4}}
  - {after: 10.015s, scale: {workload: w0, replicas: 6}}
  - {after: 30m38s, scale: {workload: w0, replicas: 1}}
