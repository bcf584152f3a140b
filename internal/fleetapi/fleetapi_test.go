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
	for name, test := range map[string]struct {
		phase         v1.RolloutPhase
		running, want string
	}{
		"a rollout goes on":            {v1.RolloutProgressing, "v1", "v2"},
		"halted before its turn":       {v1.RolloutHalted, "v1", "v1"},
		"halted in mid-update":         {v1.RolloutHalted, "", "v1"},
		"halted after its update":      {v1.RolloutHalted, "v2", "v2"},
		"rolled back after its update": {v1.RolloutRolledBack, "v2", "v1"},
	} {
		w := &v1.FleetDeployment{}
		w.Status = v1.WorkloadStatus{CurrentRevision: "v1", UpdateRevision: "v2", Rollout: &v1.RolloutStatus{Phase: test.phase}}
		if got, next := fleetapi.RoomRevision(w, "v2", test.running), fleetapi.RoomRevision(w, "v3", test.running); got != test.want || next != "v3" {
			t.Errorf("%s: got %s, and %s for a new template; want %s and v3", name, got, next, test.want)
		}
	}
}
