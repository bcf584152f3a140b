rule: a write in doubt keeps no member with a conflict in the status
history:
  seed: 247103
  setup:
  - {join: {member: a, slots: [30, 30], region: west, startup: 2s}}
  - {join: {member: b, slots: [30, 30], region: east, startup: 20s}}
  - {join: {member: c, slots: [30, 30], startup: 20s}}
  - {apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 10, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 1, tier: 1}, {name: b, weight: 1}, {name: c, weight: 2, maxReplicas: 2}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 1, onFailure: Rollback}}}}
  actions:
  - {after: 1m2s, scale: {workload: w0, replicas: 12}}
  - {after: 3s, setImage: {workload: w0, image: bad3}}
  - {after: 500ms, createUnmanaged: {member: c, workload: w0, replicas: 2}}
  - {after: 50ms, memberFault: {kind: staleCopies, member: c, for: 40m0s}}
  - {after: 500ms, scale: {workload: w0, replicas: 8}}
  - {after: 3s, annotate: {workload: w0, key: shoal.dev/retry-rollout, value: "5"}}
  - {after: 15ms, memberFault: {kind: delayWriteAndLoseNext, member: c, for: 20s}}
  - {after: 15ms, setPlacement: {workload: w0, placement: {policy: Duplicated, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1, maxReplicas: 1}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
  - {after: 500ms, annotate: {workload: w0, key: shoal.dev/adopt, value: "true"}}
  - {after: 500ms, taint: {member: c, key: shoal.dev/cordoned, for: 8s}}
  - {memberFault: {kind: blockScheduling, member: c, for: 40m0s}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 0}, {name: b, weight: 0}, {name: c, weight: 1, tier: 1}], rebalance: true, maxSurge: 2, failover: Manual, failoverAfter: 5s}}}
  - {after: 15ms, memberFault: {kind: refuseCredentials, member: a, for: 2s}}
  - {after: 50ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 0, minReplicas: 1}, {name: b, weight: 1, tier: 1}], rebalance: true, maxSurge: 100%, failover: Manual}}}
