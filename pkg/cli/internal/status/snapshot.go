package status

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Scope says which workloads to read.
type Scope struct {
	// Namespace is "" for all.
	Namespace string
	// Only, if set, is the one workload to read.
	Only v1.Workload
}

// Snapshot holds the host's members and workloads at one time.
type Snapshot struct {
	// Members are sorted by name.
	Members []v1.MemberCluster
	// MembersHidden is true for a caller who may not list them.
	MembersHidden bool
	Workloads     []v1.Workload
	// NoController is the warning that the function of that name returns.
	NoController string
}

// Read reads the fleet once.
func Read(ctx context.Context, host client.Reader, scope Scope) (Snapshot, error) {
	var (
		snapshot Snapshot
		err      error
	)
	if scope.Only != nil {
		var w v1.Workload
		w, err = Get(ctx, host, scope.Only.GetNamespace(), Ref(scope.Only))
		snapshot.Workloads = []v1.Workload{w}
	} else {
		snapshot.Workloads, err = List(ctx, host, scope.Namespace)
	}
	if err != nil {
		return Snapshot{}, err
	}
	snapshot.Members, err = ListMembers(ctx, host)
	snapshot.MembersHidden = apierrors.IsForbidden(err)
	if err != nil && !snapshot.MembersHidden {
		return Snapshot{}, err
	}
	snapshot.NoController = NoController(ctx, host)
	return snapshot, nil
}
