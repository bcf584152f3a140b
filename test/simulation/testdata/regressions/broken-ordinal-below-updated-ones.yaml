rule: an update passes pods that have its revision already to reach a broken one
history:
  seed: 3053653
  setup:
  - {join: {member: a, slots: [3, 3], cacheLag: 300ms, startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}], rebalance: false, maxSurge: 100%, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  actions:
  - {after: 50ms, setImage: {workload: w0, image: bad3}}
  - {after: 500ms, setImage: {workload: w0, image: v1}}
  - {after: 15ms, memberFault: {kind: refuseCredentials, member: a, for: 2s}}
  - {after: 3.05s, setPartition: {workload: w0, partition: 3}}
  - {after: 20.565s, setPartition: {workload: w0, partition: 1}}
