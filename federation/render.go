package federation

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/federation/internal/dependency"
	"shoal.dev/shoal/federation/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Render returns what the controller applies in a member, after the workload's overrides: for a dependency on the host
// its copy, and for nil the workload's own. Counts and ordinals are zero, and the values of Shoal's marks mean nothing.
func Render(w v1.Workload, member *v1.MemberCluster, source *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	revision := render.RevisionOf(w)
	if source != nil {
		return render.Dependency(dependency.Portable(source), revision, member)
	}
	base, err := render.NewBase(w, revision, member)
	if err != nil {
		return nil, err
	}
	return base.Copy(scheduler.Step{}, render.Marks{}).Object(), nil
}
