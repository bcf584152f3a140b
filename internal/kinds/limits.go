package kinds

const (
	// MaxCount bounds replicas, weights and tiers.
	MaxCount = 1_000_000
	// MaxEntries bounds placement.clusters and overrides. It is what CEL's budget allows for comparing each with each other.
	MaxEntries = 250
	// MaxItems bounds the shorter lists, such as a patch and dependencies.include.
	MaxItems = 100
	// MaxMemberNameLength is the length of the longest name of a MemberCluster.
	MaxMemberNameLength = 63
	// MaxStatefulSetNameLength leaves room for the 11 characters that a pod's label controller-revision-hash adds to the name.
	MaxStatefulSetNameLength = 52
	// ImageRegistryPattern is the pattern of an override's imageRegistry.
	ImageRegistryPattern = `^[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?$`
)
