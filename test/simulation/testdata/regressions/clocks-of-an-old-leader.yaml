rule: a new leader corrects the clocks that an old one has stored
history:
  seed: 640303787
  setup:
  - {join: {member: a, slots: [30, 30], region: west, cacheLag: 300ms, startup: 20s}}
  - {join: {member: b, slots: [6, 6], region: east, startup: 2s}}
  - {join: {member: c, slots: [3], startup: 2s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 10, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 3}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 2, failover: Manual}, rollout: {maxClusters: 2, onFailure: Rollback}}}}
  actions:
  - {after: 17m23.015s, memberFault: {kind: cutOff, member: c, for: 2s}}
  - {after: 500ms, hostFault: {kind: staleCacheAndSecondLeader, for: 1s}}
