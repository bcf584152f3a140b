rule: a retry does not resume a rollout that has stopped at its partition, which would then end the retry
history:
  seed: 7021890
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [3, 3], startup: 2s}}
  - {after: 1s, apply: {kind: FleetStatefulSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 1, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1, firstOrdinal: 0}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 1, onFailure: Rollback}, podManagementPolicy: OrderedReady, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}
  - {deleteLag: 4s}
  actions:
  - {setPartition: {workload: w0, partition: 4}}
  - {after: 10.515s, scale: {workload: w0, replicas: 3}}
  - {after: 3s, memberFault: {kind: failPodStarts, member: b, for: 2h0m0s}}
  - {after: 3.5s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 3, minReplicas: 2, firstOrdinal: 0}, {name: b, weight: 2, firstOrdinal: 10}], rebalance: true, maxSurge: 25%, failover: Automatic, failoverAfter: 5s}}}
  - {after: 6m19.5s, setImage: {workload: w0, image: v7big}}
