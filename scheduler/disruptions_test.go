package scheduler_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"shoal.dev/shoal/scheduler"
)

func TestDividingADisruptionBudget(t *testing.T) {
	for name, test := range map[string]struct {
		minAvailable, maxUnavailable string
		replicas                     int32
		placed                       []int32
		total                        int32
		want                         []int32
	}{
		"in proportion":                      {"", "6", 60, []int32{30, 20, 10}, 6, []int32{3, 2, 1}},
		"fewer disruptions than members":     {"4", "", 6, []int32{2, 2, 2}, 2, []int32{1, 1, 1}},
		"a small member's 1 is not extra":    {"", "4", 101, []int32{100, 1}, 4, []int32{3, 1}},
		"none allowed":                       {"6", "", 6, []int32{3, 3}, 0, []int32{0, 0}},
		"more required than there are":       {"9", "", 6, []int32{3, 3}, 0, []int32{0, 0}},
		"minAvailable rounds up":             {"50%", "", 7, []int32{5, 2}, 3, []int32{2, 1}},
		"maxUnavailable rounds up":           {"", "50%", 7, []int32{5, 2}, 4, []int32{3, 1}},
		"more allowed than there are":        {"", "9", 4, []int32{3, 1}, 4, []int32{3, 1}},
		"replicas without room use it up":    {"", "2", 6, []int32{2, 2}, 0, []int32{0, 0}},
		"a member that is giving up its all": {"", "2", 4, []int32{4, 0}, 2, []int32{2, 1}},
	} {
		budget := scheduler.DisruptionBudget{Replicas: test.replicas, Placed: test.placed}
		if test.minAvailable != "" {
			budget.MinAvailable = new(intstr.Parse(test.minAvailable))
		} else {
			budget.MaxUnavailable = new(intstr.Parse(test.maxUnavailable))
		}
		if total, got := budget.Divide(); total != test.total || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %d as %v, want %d as %v", name, total, got, test.total, test.want)
		}
	}
}
