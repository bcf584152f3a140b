package simulation

import (
	"math/rand/v2"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// DrawApplication returns a history of two or three workloads that are one colocated application.
func DrawApplication(seed uint64) History {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0xa991))}
	g.members = memberNames[:pick(g, 2, 3, 3, 4)]
	h := History{Seed: seed}
	for i := range g.members {
		h.setup = append(h.setup, g.member(i))
	}
	withSet := g.oneIn(4)
	for len(g.workloads) < 2 || len(g.workloads) == 2 && g.oneIn(2) {
		if w := g.workload("w" + strconv.Itoa(len(g.workloads))); kinds.Of(w).HasOrdinals == (withSet && len(g.workloads) == 0) {
			w.WorkloadSpec().Replicas = new(g.Int32N(5))
			w.SetLabels(map[string]string{v1.LabelApplication: "shop"})
			g.workloads = append(g.workloads, w)
		}
	}
	placement := g.applicationPlacement()
	application := &v1.FleetApplication{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop"},
		Spec: v1.FleetApplicationSpec{Colocate: &v1.Colocation{Clusters: 1}, Placement: &placement}}
	if !withSet && g.oneIn(3) {
		application.Spec.Colocate.Clusters = 2
	}
	h.setup = append(h.setup, action{ApplyApplication: application})
	for _, w := range g.workloads {
		w.WorkloadSpec().Placement = placement
		h.setup = append(h.setup, action{Apply: &manifest{w}})
	}
	h.actions = g.actions(g.applicationEdit)
	return h
}

func (g *generator) applicationPlacement() v1.Placement {
	placement := g.placement(g.workloads[0], false) // Only the first may be a set.
	for i := range placement.Clusters {
		placement.Clusters[i].Standby = nil
	}
	return placement
}

// applicationEdit is edit, with the placement and the moves of the application in place of a workload's.
func (g *generator) applicationEdit() action {
	a := g.edit()
	switch {
	case a.SetPlacement != nil:
		return action{SetApplicationPlacement: new(g.applicationPlacement())}
	case a.Move != nil:
		return action{MoveApplication: &v1.MoveRequest{ID: a.Move.ID, From: a.Move.From, To: a.Move.To}}
	}
	return a
}
