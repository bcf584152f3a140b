package v1

// Condition types.
const (
	// ConditionReady is true when a member answers, or a workload runs as asked.
	ConditionReady = "Ready"
	// ConditionReconciling is true while a workload is on its way to its plan.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when a workload cannot reach its plan without an operator.
	ConditionStalled = "Stalled"
	// ConditionScaling is true while the fleet runs more or fewer replicas than desired.
	ConditionScaling = "Scaling"
	// ConditionRollingUpdate is true while a revision is being rolled out.
	ConditionRollingUpdate = "RollingUpdate"
	// ConditionRebalancing is true while replicas move between members.
	ConditionRebalancing = "Rebalancing"
	// ConditionSurvivable is true when a workload with a spread can lose any one domain.
	ConditionSurvivable = "Survivable"
	// ConditionRoomKnown is false when a member's nodes or quotas cannot be read.
	ConditionRoomKnown = "RoomKnown"
	// ConditionCredentialsFresh is false when a member's token will soon expire and could not be renewed.
	ConditionCredentialsFresh = "CredentialsFresh"
)

// Reasons of a MemberCluster's Ready condition.
const (
	MemberAnswering        = "Answering"
	MemberUnreachable      = "Unreachable"
	MemberProxyUnreachable = "ProxyUnreachable"
	MemberBadCredentials   = "BadCredentials"
	MemberThrottled        = "Throttled"
	MemberDuplicate        = "DuplicateCluster"
	MemberSyncing          = "Syncing"
	MemberInvalidSpec      = "InvalidSpec"
)

// Reasons of a workload's Stalled condition.
const (
	StalledFrozen          = "Frozen"
	StalledRejected        = "Rejected"
	StalledUnplaced        = "Unplaced"
	StalledRolloutHalted   = "RolloutHalted"
	StalledRolledBack      = "RolledBack"
	StalledInvalidOverride = "InvalidOverride"
	StalledOrdinalsUnsafe  = "OrdinalsUnsafe"
	StalledUnavailable     = "Unavailable"
	StalledInvalidSpec     = "InvalidSpec"
	StalledInternalError   = "InternalError"

	StalledMissingApplication  = "MissingApplication"
	StalledApplicationConflict = "ApplicationConflict"
)

// StalledDataSplit is the reason of a colocated application's Stalled condition when its data is in more members than it
// may run in. Its other reasons are those of its workloads.
const StalledDataSplit = "DataSplit"

// ShareReason says in one word what decided a member's share.
type ShareReason string

// The reasons for a share.
const (
	ReasonWeight              ShareReason = "Weight"
	ReasonCapacity            ShareReason = "Capacity"
	ReasonPacked              ShareReason = "Packed"
	ReasonDuplicated          ShareReason = "Duplicated"
	ReasonMinReplicas         ShareReason = "MinReplicas"
	ReasonMaxReplicas         ShareReason = "MaxReplicas"
	ReasonTier                ShareReason = "Tier"
	ReasonKept                ShareReason = "Kept"
	ReasonNoRoom              ShareReason = "NoRoom"
	ReasonUnavailable         ShareReason = "Unavailable"
	ReasonSpread              ShareReason = "Spread"
	ReasonStandby             ShareReason = "Standby"
	ReasonOrdinals            ShareReason = "Ordinals"
	ReasonNotSelected         ShareReason = "NotSelected"
	ReasonNamespaceNotAllowed ShareReason = "NamespaceNotAllowed"
	ReasonTainted             ShareReason = "Tainted"
	ReasonFenced              ShareReason = "Fenced"
	ReasonHoldsData           ShareReason = "HoldsData"
	ReasonConflict            ShareReason = "Conflict"
	ReasonMissingDependency   ShareReason = "MissingDependency"
	ReasonSuspended           ShareReason = "Suspended"
	ReasonUnknown             ShareReason = "Unknown"
	ReasonLost                ShareReason = "Lost"
	ReasonSettling            ShareReason = "Settling"
	ReasonNotJoined           ShareReason = "NotJoined"
	ReasonFrozen              ShareReason = "Frozen"
	ReasonInvalidOverride     ShareReason = "InvalidOverride"
	ReasonRemoved             ShareReason = "Removed"
	ReasonRejected            ShareReason = "Rejected"
	ReasonApplication         ShareReason = "Application"
	ReasonWriteFailed         ShareReason = "WriteFailed"
)
