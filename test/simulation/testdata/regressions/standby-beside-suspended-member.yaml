rule: a suspended member's surplus keeps no standby from growing
history:
  seed: 138181
  setup:
  - {join: {member: a, slots: [6, 6], region: east, startup: 2s}}
  - {join: {member: b, slots: [30, 30], startup: 2s}}
  - {after: 1s, apply: {kind: FleetReplicaSet, metadata: {name: w0, namespace: shop}, spec: {replicas: 11, selector: null, template: {metadata: {}, spec: {containers: [{name: "", image: v1, resources: {}}]}}, placement: {policy: Weighted, clusters: [{name: a, weight: 2, standby: {mode: Hot, replicas: 25%}}, {name: b, weight: 1}], rebalance: false, maxSurge: 100%, failover: Manual}, rollout: {stages: [{clusters: [b], soak: 1m0s}], maxClusters: 2, onFailure: Halt}}}}
  actions:
  - {after: 15ms, hostFault: {kind: secondLeader, for: 1s}}
  - {after: 10s, createUnmanaged: {member: a, workload: w0, replicas: 2}}
  - {after: 50ms, setImage: {workload: w0, image: v2}}
  - {after: 500ms, suspendMember: {member: b, suspend: false}}
  - {after: 15m0s, suspendMember: {member: b, suspend: true}}
  - {after: 500ms, setImage: {workload: w0, image: v3}}
  - {memberFault: {kind: cutOff, member: b, for: 2s}}
  - {after: 2s, deleteCopy: {member: a, workload: w0}}
  - {after: 15ms, memberFault: {kind: delayWrite, member: b, for: 8s}}
  - {after: 10s, scale: {workload: w0, replicas: 1}}
  - {after: 10s, scaleCopy: {member: a, workload: w0, replicas: 7}}
  - {after: 10s, taint: {member: b, key: shoal.dev/drained, for: 2s}}
  - {after: 2m0s, memberFault: {kind: delayWriteAndKillSender, member: a, for: 8s}}
  - {after: 15m0s, taint: {member: a, key: shoal.dev/fenced, for: 3m0s}}
  - {after: 15m0s, memberFault: {kind: delayWrite, member: a, for: 20s}}
  - {after: 3s, memberFault: {kind: stalePods, member: b, for: 20s}}
