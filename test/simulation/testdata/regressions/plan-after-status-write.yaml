rule: a plan follows each write of the status
history:
  seed: 61767
  setup:
  - {join: {member: a, slots: [30, 30], startup: 20s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {join: {member: c, slots: [3, 3], region: east, startup: 20s}}
  - {after: 1s, apply: {kind: FleetDeployment, metadata: {name: w0, namespace: shop}, spec: {replicas: 8, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Packed, clusters: [{name: a, weight: 0}, {name: b, weight: 0}, {name: c, weight: 2}], rebalance: true, maxSurge: 100%, failover: Automatic}, rollout: {maxClusters: 1, onFailure: Halt}}}}
  actions:
  - {after: 1m35s, taint: {member: a, key: shoal.dev/fenced, for: 8s}}
  - {after: 15ms, memberFault: {kind: cutOffWithLaterMembers, member: b, for: 40m0s}}
  - {after: 15ms, scale: {workload: w0, replicas: 12}}
  - {after: 500ms, hostFault: {kind: killController, for: 45s}}
  - {after: 3s, memberFault: {kind: allNodesDown, member: c, for: 40m0s}}
  - {hostFault: {kind: rebuild}}
  - {after: 10s, setImage: {workload: w0, image: v3big}}
  - {after: 50ms, setImage: {workload: w0, image: bad4}}
  - {after: 15m0s, setPlacement: {workload: w0, placement: {policy: Capacity, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 2, tier: 1}], rebalance: true, maxSurge: 25%, failover: Automatic}}}
  - {after: 10s, createUnmanaged: {member: b, workload: w0, replicas: 2}}
  - {after: 500ms, setPlacement: {workload: w0, placement: {policy: Weighted, clusters: [{name: a, weight: 1}, {name: b, weight: 1}, {name: c, weight: 1}], rebalance: true, maxSurge: 100%, failover: Automatic}}}
  - {scale: {workload: w0, replicas: 11}}
  - {after: 50ms, memberFault: {kind: oneNodeDown, member: a, for: 20s}}
  - {after: 35s, setImage: {workload: w0, image: v8big}}
  - {after: 2s, scale: {workload: w0, replicas: 4}}
