package move

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Subject returns the status.subject of a Migration that moves a workload's pods.
func Subject(ref v1.WorkloadRef) string { return ref.Kind + "/" + ref.Name }

// GetMember returns a Failure if the MemberCluster does not exist.
func GetMember(ctx context.Context, host client.Reader, name string) (*v1.MemberCluster, error) {
	member := &v1.MemberCluster{}
	err := host.Get(ctx, client.ObjectKey{Name: name}, member)
	if apierrors.IsNotFound(err) {
		return nil, Failuref(ReasonNotFound, "there is no member %s; 'shoal status' lists them", name)
	}
	return member, err
}

// CheckWorkload returns a Failure if Shoal may not touch the workload's pods. A nil workload passes.
func CheckWorkload(w v1.Workload) error {
	switch {
	case w == nil:
	case w.WorkloadSpec().Suspend:
		return Failuref(ReasonNotAllowed, "%s %s is suspended; set its spec.suspend to false first", w.WorkloadKind(), w.GetName())
	case w.WorkloadStatus().Frozen != nil:
		return Failuref(ReasonNotAllowed, "%s %s is frozen: %s", w.WorkloadKind(), w.GetName(), w.WorkloadStatus().Frozen.Message)
	}
	return nil
}
