package scheduler_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// TestDivisionCases runs the cases of KubeFed's and Karmada's planners, which are kept beside the repository.
func TestDivisionCases(t *testing.T) {
	const path = "../../shared/cases/division.json"
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("%s is absent", path)
	}
	var cases []struct {
		Origin            string
		Replicas          int32
		Members           []string
		Placement         v1.Placement
		Current, Capacity map[string]int32
		Accept            []map[string]int32
	}
	if err := errors.Join(err, json.Unmarshal(text, &cases)); err != nil || len(cases) == 0 {
		t.Fatalf("reading %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Origin, func(t *testing.T) {
			w := deployment("")
			w.Spec.Replicas, w.Spec.Placement = &c.Replicas, c.Placement
			var members []scheduler.Member
			got := map[string]int32{}
			for _, name := range slices.Sorted(slices.Values(c.Members)) {
				m := member(name)
				if n, ok := c.Current[name]; ok {
					running(n)(&m)
				}
				if n, ok := c.Capacity[name]; ok {
					holding(n)(&m)
				}
				members, got[name] = append(members, m), 0
			}
			for _, entry := range plan(w, members...).Status.Clusters {
				if entry.Reason != v1.ReasonNotJoined {
					got[entry.Name] = entry.DesiredReplicas - entry.PendingReplicas
				}
			}
			if !slices.ContainsFunc(c.Accept, func(want map[string]int32) bool { return maps.Equal(got, want) }) {
				t.Errorf("got %v, want one of %v", got, c.Accept)
			}
		})
	}
}
