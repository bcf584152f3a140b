rule: a copy that was refused is tried again
history:
  seed: 1605
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: c, slots: [6, 6], region: west, startup: 2s}}
  - {after: 1s, apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: c, weight: 3, tier: 1, standby: {mode: Hot, replicas: 25%}}], rebalance: true, maxSurge: 2, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {stages: [{clusters: [a], soak: 1m0s}], maxClusters: 2, onFailure: Rollback}}}}
  actions:
  - {after: 1m0.05s, hostFault: {kind: killController, for: 1s}}
  - {after: 15ms, setImage: {workload: w0, image: v2}}
  - {after: 3s, setImage: {workload: w0, image: v3}}
  - {after: 2m0s, setImage: {workload: w0, image: v4}}
  - {after: 10s, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {after: 50ms, setImage: {workload: w0, image: v6}}
  - {after: 10s, deleteCopy: {member: c, workload: w0}}
  - {after: 2m0s, memberFault: {kind: stalePods, member: b, for: 7m0s}}
  - {after: 2m0s, move: {workload: w0, id: "7", from: b, to: c, replicas: 1}}
  - {after: 2m0s, hostFault: {kind: killController, for: 8s}}
  - {after: 10s, taint: {member: c, key: shoal.dev/drained, for: 3m0s}}
  - {after: 35s, setPlacement: {workload: w0, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 0}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%, failover: Manual}}}
  - {after: 15ms, setImage: {workload: w0, image: v9}}
  - {after: 15ms, hostFault: {kind: staleCacheAndSecondLeader, for: 8s}}
  - {after: 2m0s, taint: {member: c, key: shoal.dev/drained, for: 40m0s}}
  - {after: 500ms, memberFault: {kind: rejectWrites, member: b, for: 40m0s}}
  - {after: 35s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2}], rebalance: true, maxSurge: 25%, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 50%}}}}
  - {after: 15ms, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
