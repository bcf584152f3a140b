rule: a pod that a shrink has picked may turn Ready before it goes
history:
  seed: 515071
  setup:
  - {join: {member: a, slots: [30, 30], startup: 2s}}
  - {join: {member: b, slots: [30, 30], cacheLag: 300ms, startup: 20s}}
  - {join: {member: c, slots: [30, 30], cacheLag: 300ms, startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 0, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2, minReplicas: 1}], rebalance: false, maxSurge: 2, failover: Automatic, failoverAfter: 5s, spread: {topologyKey: topology.kubernetes.io/region, minSurviving: 100%}}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  - {deleteLag: 4s}
  actions:
  - {after: 2s, memberFault: {kind: cutOff, member: c, for: 40m0s}}
  - {after: 3s, scale: {workload: w0, replicas: 8}}
  - {after: 2s, setImage: {workload: w0, image: v1}}
  - {after: 500ms, memberFault: {kind: oneNodeDown, member: b, for: 3m0s}}
  - {after: 15ms, memberFault: {kind: cutOffAfterWriteAndKillSender, member: c, for: 8s}}
  - {after: 3s, memberFault: {kind: cutOffWithLaterMembers, member: c, for: 7m0s}}
