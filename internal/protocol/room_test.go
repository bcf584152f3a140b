package protocol

import (
	"testing"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

func TestRoomRevision(t *testing.T) {
	running := func(revision string, updated int32) *Object {
		return &Object{Copy: scheduler.Copy{Revision: revision, Replicas: 2, Total: 2, Updated: updated}}
	}
	for name, test := range map[string]struct {
		phase  v1.RolloutPhase
		member string
		copy   *Object
		want   string
	}{
		"a rollout goes on":            {v1.RolloutProgressing, "other", running("v1", 2), "v2"},
		"halted, and no copy":          {v1.RolloutHalted, "other", nil, "v1"},
		"halted before its turn":       {v1.RolloutHalted, "other", running("v1", 2), "v1"},
		"halted in mid-update":         {v1.RolloutHalted, "started", running("v2", 1), "v1"},
		"halted as it soaks":           {v1.RolloutHalted, "started", running("v2", 2), "v2"},
		"halted, done to a partition":  {v1.RolloutHalted, "other", running("v2", 1), "v2"},
		"rolled back after its update": {v1.RolloutRolledBack, "other", running("v2", 2), "v1"},
	} {
		w := &v1.FleetStatefulSet{}
		*w.WorkloadStatus() = v1.WorkloadStatus{CurrentRevision: "v1", UpdateRevision: "v2",
			Rollout: &v1.RolloutStatus{Phase: test.phase, Clusters: []v1.ClusterUpdate{{Name: "started"}}}}
		got, next := RoomRevision(w, "v2", test.member, test.copy), RoomRevision(w, "v3", test.member, test.copy)
		if got != test.want || next != "v3" {
			t.Errorf("%s: got %s, and %s for a new template; want %s and v3", name, got, next, test.want)
		}
	}
}
