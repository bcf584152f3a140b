// Package limits holds those bounds of the API that the commands check too. The CRDs are generated from them.
package limits

const (
	// Count bounds replicas, weights and tiers.
	Count = 1_000_000
	// Entries bounds placement.clusters and overrides. It is what CEL's budget allows for comparing each with each other.
	Entries = 250
	// Items bounds the shorter lists, such as a patch and dependencies.include.
	Items = 100
	// MemberName is the length of the longest name of a MemberCluster.
	MemberName = 63
	// StatefulSetName leaves room for the 11 characters that a pod's label controller-revision-hash adds to the name.
	StatefulSetName = 52
	// ImageRegistry is the pattern of an override's imageRegistry.
	ImageRegistry = `^[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?$`
)
