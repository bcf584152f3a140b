package scheduler_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

// TestMain gives rapid a fixed seed and more cases, unless the command line says otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const noLimit = 1 << 20

type drawnMember struct {
	Weight, Tier, Min, Max, Room, Count int32
	tie                                 int
}

func drawMembers(t *rapid.T) []drawnMember {
	limit := rapid.OneOf(rapid.Just[int32](noLimit), rapid.Int32Range(0, 30))
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) drawnMember {
		s := drawnMember{
			Weight: rapid.OneOf(rapid.Int32Range(0, 5), rapid.Int32Range(0, 1_000_000)).Draw(t, "weight"),
			Tier:   rapid.Int32Range(0, 2).Draw(t, "tier"), Min: rapid.Int32Range(0, 8).Draw(t, "min"),
			Max: limit.Draw(t, "max"), Room: limit.Draw(t, "room"), Count: rapid.Int32Range(0, 20).Draw(t, "count"),
		}
		s.Min, s.Room = min(s.Min, s.Max), max(s.Room, s.Count)
		return s
	}), 1, 6).Draw(t, "drawn")
}

func fleetOf(drawn []drawnMember, replicas int32) (w *v1.FleetDeployment, fleet members) {
	w = deployment("")
	w.Spec.Replicas = &replicas
	for i, s := range drawn {
		w.Spec.Placement.Clusters = append(w.Spec.Placement.Clusters,
			v1.ClusterEntry{Name: nameOf(i), Weight: &s.Weight, Tier: s.Tier, MinReplicas: s.Min, MaxReplicas: &s.Max})
		fleet = append(fleet, member(nameOf(i), running(s.Count), holding(s.Room)))
	}
	return w, fleet
}

// tieOrder ranks the members by the order in which equals get their first replicas.
func tieOrder(n int) []int {
	ranks := make([]int, n)
	for replicas := range n {
		w, fleet := fleetOf(slices.Repeat([]drawnMember{{Weight: 1, Max: 1, Room: 1}}, n), int32(replicas))
		for i, entry := range plan(w, fleet...).Status.Clusters {
			ranks[i] += int(1 - entry.DesiredReplicas)
		}
	}
	return ranks
}

// compareTurns orders two drawn by their claims to the replica that would follow the given counts.
func compareTurns(a *drawnMember, aCount int32, b *drawnMember, bCount int32) int {
	class := func(s *drawnMember, count int32) int32 {
		switch {
		case count < s.Min:
			return -1
		case s.Weight == 0:
			return noLimit
		}
		return s.Tier
	}
	return cmp.Or(cmp.Compare(class(a, aCount), class(b, bCount)),
		cmp.Compare(int64(b.Weight)*int64(2*aCount+1), int64(a.Weight)*int64(2*bCount+1)),
		cmp.Compare(aCount, bCount), cmp.Compare(a.tie, b.tie))
}

// divideSlowly is the rule of the division, one replica at a time.
func divideSlowly(drawn []drawnMember, replicas int32) (counts []int32) {
	left := replicas
	for i := range drawn {
		drawn[i].Count = min(drawn[i].Count, drawn[i].Max)
		left -= drawn[i].Count
	}
	for ; left < 0; left++ {
		var last *drawnMember
		for i := range drawn {
			if s := &drawn[i]; s.Count > 0 && (last == nil || compareTurns(s, s.Count-1, last, last.Count-1) > 0) {
				last = s
			}
		}
		last.Count--
	}
	for _, ignoreRoom := range []bool{false, true} {
		for ; left > 0; left-- {
			var next *drawnMember
			for i := range drawn {
				s := &drawn[i]
				open := s.Count < s.Max && (ignoreRoom || s.Count < s.Room) && (s.Weight > 0 || s.Count < s.Min)
				if open && (next == nil || compareTurns(s, s.Count, next, next.Count) < 0) {
					next = s
				}
			}
			if next == nil {
				break
			}
			next.Count++
		}
	}
	for _, s := range drawn {
		counts = append(counts, s.Count)
	}
	return counts
}

func desiredOf(status *v1.WorkloadStatus) (counts []int32) {
	for _, entry := range status.Clusters {
		counts = append(counts, entry.DesiredReplicas)
	}
	return counts
}

func TestDivisionEqualsTheRule(t *testing.T) {
	ties := map[int][]int{}
	rapid.Check(t, func(t *rapid.T) {
		drawn, replicas := drawMembers(t), rapid.Int32Range(0, 200).Draw(t, "replicas")
		w, fleet := fleetOf(drawn, replicas)
		w.Spec.Placement.Rebalance = new(rapid.Bool().Draw(t, "rebalance"))
		if ties[len(drawn)] == nil {
			ties[len(drawn)] = tieOrder(len(drawn))
		}
		for i := range drawn {
			if drawn[i].tie = ties[len(drawn)][i]; *w.Spec.Placement.Rebalance {
				drawn[i].Count = 0
			}
		}
		status := plan(w, fleet...).Status
		if got, want := desiredOf(&status), divideSlowly(drawn, replicas); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// fewestSurvivable searches all counts within the limits for the lowest total that outlasts the loss of any one.
func fewestSurvivable(limits []int32, replicas, surviving, total, largest int32) int32 {
	if len(limits) == 0 {
		if total >= replicas && total-largest >= surviving {
			return total
		}
		return noLimit
	}
	fewest := int32(noLimit)
	for n := range min(limits[0], max(replicas, surviving)) + 1 {
		fewest = min(fewest, fewestSurvivable(limits[1:], replicas, surviving, total+n, max(largest, n)))
	}
	return fewest
}

func TestSpreadUsesTheFewestExtras(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawn := drawMembers(t)
		replicas, surviving := rapid.Int32Range(1, 9).Draw(t, "replicas"), rapid.Int32Range(1, 9).Draw(t, "surviving")
		limits, domains := make([]int32, 3), make([]int, len(drawn))
		for i := range drawn {
			drawn[i].Weight, drawn[i].Count, domains[i] = max(1, drawn[i].Weight), 0, rapid.IntRange(0, 2).Draw(t, "domain")
			limits[domains[i]] += min(drawn[i].Max, drawn[i].Room)
		}
		w, fleet := fleetOf(drawn, replicas)
		w.Spec.Placement.Spread = &v1.Spread{TopologyKey: "region", MinSurviving: new(intstr.FromInt32(surviving))}
		for i := range fleet {
			inRegion(nameOf(domains[i]))(&fleet[i])
		}
		status := plan(w, fleet...).Status
		held, total := make([]int32, 3), int32(0)
		for i, entry := range status.Clusters {
			held[domains[i]] += entry.DesiredReplicas - entry.PendingReplicas
			total += entry.DesiredReplicas - entry.PendingReplicas
		}
		want, survives := fewestSurvivable(limits, replicas, surviving, 0, 0), total-slices.Max(held) >= surviving
		if want == noLimit && status.DesiredReplicas != replicas || want < noLimit && (total != want || status.DesiredReplicas != want || !survives) {
			t.Fatalf("got %s of %d desired, want %d", shares(&status), status.DesiredReplicas, want)
		}
	})
}

func mustJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The inputs of simulated histories reach states that no generator of inputs would.
func TestPlanIsPure(t *testing.T) {
	for seed := range uint64(40) {
		broken := simulation.Draw(seed).Run(func(in scheduler.Input) scheduler.Decision {
			before := mustJSON(t, in)
			decision := scheduler.Plan(in)
			if after := mustJSON(t, in); after != before {
				t.Fatalf("seed %d: Plan changed its input:\n%s", seed, gocmp.Diff(before, after))
			}
			stored, read := mustJSON(t, decision.Status), v1.WorkloadStatus{}
			if again := scheduler.Plan(in); mustJSON(t, again) != mustJSON(t, decision) {
				t.Fatalf("seed %d: the same input gave another decision:\n%s", seed, gocmp.Diff(decision, again))
			}
			if err := json.Unmarshal([]byte(stored), &read); err != nil || mustJSON(t, read) != stored {
				t.Fatalf("seed %d: the status does not survive storage: %v", seed, err)
			}
			return decision
		}, nil)
		if broken != nil {
			t.Fatalf("seed %d: %v", seed, broken)
		}
	}
}

func TestRestIsAFixedPoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawn := drawMembers(t)
		w, fleet := fleetOf(drawn, rapid.Int32Range(0, 60).Draw(t, "replicas"))
		placement := &w.Spec.Placement
		placement.Policy = rapid.SampledFrom([]v1.Policy{v1.PolicyWeighted, v1.PolicyCapacity, v1.PolicyPacked, v1.PolicyDuplicated}).Draw(t, "policy")
		placement.Rebalance = new(rapid.Bool().Draw(t, "rebalance"))
		if placement.Policy != v1.PolicyDuplicated && rapid.Bool().Draw(t, "spread") {
			placement.Spread = &v1.Spread{}
		}
		w.Status = plan(w, fleet...).Status
		settled := desiredOf(&w.Status)
		for i, entry := range w.Status.Clusters {
			fleet[i] = member(entry.Name, running(entry.DesiredReplicas-entry.PendingReplicas), holding(drawn[i].Room))
			fleet[i].Copy.Replicas, fleet[i].Copy.Serial = entry.DesiredReplicas, 2
		}
		w.Status = plan(w, fleet...).Status
		later := scheduler.Plan(scheduler.Input{Now: simulation.Epoch.Add(time.Hour), Workload: w, Revision: "v1", Members: fleet})
		if diff := gocmp.Diff(w.Status, later.Status); diff != "" || !later.WakeAt.IsZero() || !slices.Equal(desiredOf(&later.Status), settled) {
			t.Fatalf("from %v to %v, to wake at %s:\n%s", settled, desiredOf(&later.Status), later.WakeAt, diff)
		}
		for i, step := range later.Steps {
			if step.Force || step.Remove || step.Replicas != settled[i] {
				t.Fatalf("a write at rest: %+v", step)
			}
		}
	})
}
