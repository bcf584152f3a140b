rule: room during a halt is for the revision that the member runs
history:
  seed: 233173
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [3], region: east, startup: 20s}}
  - {join: {member: c, slots: [3, 3], startup: 20s}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 6, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1, tier: 1}, {name: c, weight: 1, tier: 1}], rebalance: false, maxSurge: 25%, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 3s, memberFault: {kind: stalePods, member: b, for: 3m0s}}
  - {after: 50ms, taint: {member: a, key: shoal.dev/fenced, for: 20s}}
  - {after: 15ms, memberFault: {kind: stalePods, member: c, for: 40m0s}}
  - {after: 15ms, setImage: {workload: w0, image: v2big}}
  - {after: 50ms, memberFault: {kind: loseReplyAndDelayNext, member: c, for: 2s}}
