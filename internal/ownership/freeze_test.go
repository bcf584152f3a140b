package ownership

import (
	"testing"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func TestFreezeEndsWhenTheAnnotationChanges(t *testing.T) {
	w := &v1.FleetDeployment{}
	if IsFrozen(w) {
		t.Error("frozen without a freeze in the status")
	}
	w.Status.Frozen = &v1.Freeze{}
	if !IsFrozen(w) {
		t.Error("not frozen with a freeze in the status")
	}
	w.Annotations = map[string]string{v1.AnnotationTookOver: "a/1"}
	if IsFrozen(w) {
		t.Error("still frozen after the annotation changed")
	}
}
