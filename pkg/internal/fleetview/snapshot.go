package fleetview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/wording"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/layout"
)

const (
	leaseName = "shoal"
	// clockSkew is allowed between this machine and the controller's.
	clockSkew = 15 * time.Second
)

// Scope says which workloads to read.
type Scope struct {
	// Namespace is "" for all.
	Namespace string
	// Only, if set, is the one workload to read.
	Only v1.Workload
}

// Snapshot is what the host says of the fleet.
type Snapshot struct {
	// Members are sorted by name.
	Members []v1.MemberCluster
	// MembersHidden is true for a caller who may not list them.
	MembersHidden bool
	Workloads     []v1.Workload
	// NoController says why no controller seems to run. It is empty if one does, or if the caller may not know.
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
	var members v1.MemberClusterList
	err = host.List(ctx, &members)
	snapshot.MembersHidden = apierrors.IsForbidden(err)
	if err != nil && !snapshot.MembersHidden {
		return Snapshot{}, err
	}
	snapshot.Members = sortMembers(members.Items)
	snapshot.NoController = NoController(ctx, host)
	return snapshot, nil
}

func sortMembers(members []v1.MemberCluster) []v1.MemberCluster {
	slices.SortFunc(members, func(a, b v1.MemberCluster) int { return strings.Compare(a.Name, b.Name) })
	return members
}

// NoController says why no controller seems to run. It is empty if one does, or if the caller may not know.
func NoController(ctx context.Context, host client.Reader) string {
	var lease coordinationv1.Lease
	err := host.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: leaseName}, &lease)
	if err == nil || apierrors.IsNotFound(err) && neverRan(ctx, host) {
		return judgeLease(&lease.Spec, time.Now())
	}
	return ""
}

// neverRan tells a host that has had no controller from one whose controller runs without an election.
func neverRan(ctx context.Context, host client.Reader) bool {
	var members v1.MemberClusterList
	return host.List(ctx, &members) == nil &&
		!slices.ContainsFunc(members.Items, func(m v1.MemberCluster) bool { return m.Status.ObservedGeneration > 0 })
}

func judgeLease(lease *coordinationv1.LeaseSpec, now time.Time) string {
	const nobody = "no controller holds the Lease " + v1.SystemNamespace + "/" + leaseName
	if ptr.Deref(lease.HolderIdentity, "") == "" || lease.RenewTime == nil {
		return nobody + "; unless one runs with --leader-elect=false, status is stale and nothing moves"
	}
	if now.Sub(lease.RenewTime.Time) > time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second+clockSkew {
		return fmt.Sprintf("%s, last renewed at %s; status is stale and nothing moves", nobody, wording.Time(lease.RenewTime.Time))
	}
	return ""
}

// FindMember returns the member of that name, or an error that lists those that exist.
func FindMember(members []v1.MemberCluster, name string) (*v1.MemberCluster, error) {
	names := make([]string, len(members))
	for i := range members {
		if members[i].Name == name {
			return &members[i], nil
		}
		names[i] = members[i].Name
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no member %q, nor any other; add one with 'shoal join'", name)
	}
	return nil, fmt.Errorf("there is no member %q; the members are %s", name, layout.List(names, 100))
}
