package dependency

import (
	"fmt"
	"testing"

	"shoal.dev/shoal/internal/render/jsontree"
)

func TestWhichWorkloadsABudgetIsDividedFor(t *testing.T) {
	of := func(team string, east, west int32) placement {
		return placement{labels: map[string]string{"team": team}, replicas: east + west, placed: map[string]int32{"east": east, "west": west}}
	}
	duplicated := of("shop", 5, 5)
	duplicated.duplicated = true
	for name, c := range map[string]struct {
		placements []placement
		want       string
	}{
		"one":                    {[]placement{of("shop", 6, 2), of("blog", 9, 9)}, "<nil>/3"},
		"several together":       {[]placement{of("shop", 6, 2), of("shop", 0, 4)}, "<nil>/4"},
		"none":                   {[]placement{of("blog", 9, 9)}, "4/<nil>"},
		"one that is Duplicated": {[]placement{duplicated}, "4/<nil>"},
	} {
		budget := object(t, "PodDisruptionBudget", "", "spec: {minAvailable: 4, selector: {matchLabels: {team: shop}}}")
		divideBudget(budget, c.placements, "east")
		spec := jsontree.Map(budget.Object, "spec")
		if got := fmt.Sprint(spec["minAvailable"], "/", spec["maxUnavailable"]); got != c.want {
			t.Errorf("%s: minAvailable/maxUnavailable is %s, want %s", name, got, c.want)
		}
	}
}
