package ownership

import (
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var (
	// CopyAnnotations are the annotations that Shoal puts on a workload's copy in a member.
	CopyAnnotations = []string{
		v1.AnnotationHostUID, v1.AnnotationHostGeneration, v1.AnnotationHostVersion, v1.AnnotationSerial,
		v1.AnnotationRevision, v1.AnnotationFingerprint, v1.AnnotationIntent,
	}
	// DependencyAnnotations are the annotations that Shoal puts on a dependency in a member. It may also set
	// shoal.dev/orphan there, which is not listed because users set that key too.
	DependencyAnnotations = []string{
		v1.AnnotationHostCluster, v1.AnnotationIntent, v1.AnnotationOverriddenBy, v1.AnnotationIncluded, v1.AnnotationPullSecrets,
		v1.AnnotationWholeBudget,
	}
)

// IsMark reports whether a label or annotation is one by which Shoal recognizes its objects in a member.
func IsMark(key string) bool {
	return key == v1.LabelManaged || slices.Contains(CopyAnnotations, key) || slices.Contains(DependencyAnnotations, key)
}
