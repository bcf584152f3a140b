rule: a member that keeps pods of an older revision gets no trial, which would be awaited for ever
history:
  seed: 700191591
  setup:
  - {join: {member: a, slots: [6, 6], region: west, startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 20s}}
  - {join: {member: c, slots: [3], cacheLag: 300ms, startup: 2s}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 11, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: c, weight: 0}], rebalance: true, maxSurge: 2, failover: Automatic, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {stages: [{clusters: [c], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 3m22.03s, setImage: {workload: w0, image: v5big}}
  - {after: 1s, memberFault: {kind: failPodStarts, member: b, for: 2h0m0s}}
  - {after: 5m35s, memberFault: {kind: allNodesDown, member: a, for: 45s}}
  - {after: 35s, memberFault: {kind: cutOff, member: a, for: 8s}}
  - {after: 35s, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 3}], rebalance: false, maxSurge: 100%, failover: Automatic}}}
  - {after: 15m0s, setImage: {workload: w0, image: v7}}
