rule: a member whose trial has failed gets the next only when its retry is due, whatever its limit
history:
  seed: 5034977
  setup:
  - {join: {member: a, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: east, startup: 2s}}
  - {join: {member: c, slots: [30, 30], startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 4, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Capacity, clusters: [{name: a, weight: 0, maxReplicas: 4}, {name: b, weight: 1}, {name: c, weight: 3}], rebalance: true, maxSurge: 25%, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  actions:
  - {after: 2s, scale: {workload: w0, replicas: 1}}
  - {after: 3s, scale: {workload: w0, replicas: 10}}
  - {memberFault: {kind: backUpAndRestoreWhileCutOff, member: a, for: 20s}}
  - {after: 50ms, scale: {workload: w0, replicas: 5}}
  - {after: 50ms, setImage: {workload: w0, image: v1}}
  - {hostFault: {kind: staleCache, for: 1s}}
  - {memberFault: {kind: failPodStarts, member: c, for: 40m0s}}
  - {after: 5m10s, memberFault: {kind: cutOff, member: c, for: 40m0s}}
  - {memberFault: {kind: refuseCredentials, member: c, for: 7m0s}}
  - {after: 3s, memberFault: {kind: allNodesDown, member: b, for: 7m0s}}
  - {after: 50ms, memberFault: {kind: rejectWrites, member: a, for: 20s}}
  - {after: 15ms, setImage: {workload: w0, image: v6}}
  - {after: 50ms, hostFault: {kind: killController, for: 8s}}
  - {after: 500ms, setImage: {workload: w0, image: bad7}}
  - {after: 3s, taint: {member: c, key: shoal.dev/fenced, for: 40m0s}}
  - {memberFault: {kind: cutOffWithLaterMembers, member: c, for: 45s}}
  - {after: 2s, pause: {workload: w0, paused: false, suspend: false}}
  - {memberFault: {kind: delayWrite, member: a, for: 45s}}
  - {memberFault: {kind: failPodStarts, member: a, for: 20s}}
  - {after: 5m0.5s, hostFault: {kind: secondLeader, for: 8s}}
