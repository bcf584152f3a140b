# Records the writes of whatever is under test.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - level: None
    users: [admin, control-plane, "system:apiserver"]
  - level: None # leases, and questions that are only sent as writes
    resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}, {group: authentication.k8s.io}]
  - level: Request # these ask for a dry run in their bodies
    verbs: [delete, deletecollection]
  - level: Request
    resources: [{group: "", resources: [pods/eviction]}]
  - level: Metadata
    verbs: [create, update, patch]
