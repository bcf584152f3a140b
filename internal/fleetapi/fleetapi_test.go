package fleetapi_test

import (
	"testing"

	"shoal.dev/shoal/internal/fleetapi"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func TestAllowsNamespace(t *testing.T) {
	tests := []struct {
		pattern, namespace string
		want               bool
	}{
		{"shop", "shop", true}, {"shop", "shop2", false}, {"team-*", "team-a", true}, {"*", "shop", true},
		{"*", "kube-system", false}, {"kube-*", "kube-public", false}, {"*", "shoal-system", false}, {"kube-system", "kube-system", true},
	}
	for _, test := range tests {
		cluster := &v1.MemberCluster{}
		cluster.Spec.AllowedNamespaces = []string{test.pattern}
		w := &v1.FleetDeployment{}
		w.Namespace = test.namespace
		if fleetapi.AllowsNamespace(cluster, test.namespace) != test.want || fleetapi.Candidates(w)(cluster) != test.want {
			t.Errorf("%q allows %q: want %t", test.pattern, test.namespace, test.want)
		}
	}
}

func TestRoomRevision(t *testing.T) {
	for phase, want := range map[v1.RolloutPhase]string{v1.RolloutProgressing: "v2", v1.RolloutHalted: "v1", v1.RolloutRolledBack: "v1"} {
		w := &v1.FleetDeployment{}
		w.Status = v1.WorkloadStatus{CurrentRevision: "v1", UpdateRevision: "v2", Rollout: &v1.RolloutStatus{Phase: phase}}
		if got, next := fleetapi.RoomRevision(w, "v2"), fleetapi.RoomRevision(w, "v3"); got != want || next != "v3" {
			t.Errorf("%s: got %s, and %s for a new template; want %s and v3", phase, got, next, want)
		}
	}
}
