rule: a copy of two revisions shrinks no further until it has seen the last shrink
history:
  seed: 731282
  setup:
  - {join: {member: a, slots: [3], startup: 20s}}
  - {join: {member: b, slots: [30, 30], region: east, startup: 2s}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 11, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1}], rebalance: true, maxSurge: 100%, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m10s, scaleCopy: {member: a, workload: w0, replicas: 7}}
  - {after: 50ms, memberFault: {kind: cutOff, member: b, for: 3m0s}}
  - {after: 15ms, setImage: {workload: w0, image: v1}}
  - {after: 500ms, setImage: {workload: w0, image: bad3}}
  - {after: 3s, memberFault: {kind: refusePods, member: b, for: 7m0s}}
  - {after: 35s, scale: {workload: w0, replicas: 7}}
  - {after: 15m0s, setImage: {workload: w0, image: bad5}}
  - {after: 15ms, memberFault: {kind: refusePods, member: a, for: 40m0s}}
  - {after: 3s, memberFault: {kind: cutOffAfterWriteAndKillSender, member: a, for: 45s}}
  - {after: 50ms, memberFault: {kind: allNodesDown, member: b, for: 7m0s}}
