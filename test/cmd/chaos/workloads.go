package main

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

const (
	// contested names both a workload and the stranger: a Deployment in strangersMember that is not Shoal's.
	contested       = "contested"
	stranger        = "stranger"
	strangersMember = "c"
	// canary is a workload with a replica in each member, which no storm edits.
	canary = "canary"
)

// subject is a workload that storms edit.
type subject struct {
	v1.Workload
	// weights are those of a, b and c, and units multiplies them to the layout. Without weights only the total is known.
	weights []int32
	units   int32
	// rolls is true for the workloads whose template changes.
	rolls bool
}

func (w *subject) replicas() int32 { return *w.WorkloadSpec().Replicas }

func (w *subject) goal() goal {
	g := goal{app: w.GetName(), image: w.WorkloadSpec().Template.Spec.Containers[0].Image, replicas: w.replicas(),
		numbered: w.WorkloadKind() == v1.KindFleetStatefulSet}
	if w.weights == nil {
		return g
	}
	g.layout = map[string]int32{}
	for i, weight := range w.weights {
		if weight > 0 {
			g.layout[members[i]] = weight * w.units
		}
	}
	return g
}

func (s *storm) goals() []goal {
	goals := []goal{
		{app: stranger, image: framework.Image, replicas: 1, layout: map[string]int32{strangersMember: 1}},
		{app: canary, image: framework.Image, replicas: 3, layout: map[string]int32{"a": 1, "b": 1, "c": 1}},
	}
	for _, w := range s.subjects {
		goals = append(goals, w.goal())
	}
	return goals
}

func (s *storm) populate(ctx context.Context) error {
	spec := framework.Spec(stranger, 1)
	theirs := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: contested},
		Spec: appsv1.DeploymentSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template}}
	if err := s.fleet.Member(strangersMember).Client.Create(ctx, theirs); err != nil {
		return err
	}
	if err := s.fleet.Host.Client.Create(ctx, framework.ReplicaSet(namespace, canary, 3)); err != nil {
		return err
	}
	sticky := framework.Deployment(namespace, "sticky", 6)
	sticky.Spec.Placement.Rebalance = new(false)
	db := framework.StatefulSet(namespace, "db", 5)
	db.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	s.subjects = []*subject{
		{Workload: framework.Deployment(namespace, "web", 6), weights: []int32{1, 1, 1}, units: 2},
		{Workload: framework.ReplicaSet(namespace, "set", 3), weights: []int32{1, 1, 1}, units: 1},
		{Workload: framework.Deployment(namespace, "rolling", 6), weights: []int32{1, 1, 1}, units: 2, rolls: true},
		{Workload: sticky},
		{Workload: framework.Deployment(namespace, contested, 4)},
		{Workload: db},
		{Workload: framework.StatefulSet(namespace, "log", 3), rolls: true},
	}
	for _, w := range s.subjects {
		w.WorkloadSpec().Placement.FailoverAfter = &metav1.Duration{Duration: 2 * time.Second}
		if err := s.fleet.Host.Client.Create(ctx, w.Workload); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) edit(ctx context.Context, w *subject) error {
	before, spec := w.DeepCopyObject().(client.Object), w.WorkloadSpec()
	var floor int32 // A new template may cost any availability.
	switch {
	case w.rolls && s.random.IntN(2) == 0:
		s.images++
		spec.Template.Spec.Containers[0].Image = fmt.Sprintf("example.com/web:v%d", s.images)
		s.note("new-image", w.GetName())
	case w.weights != nil:
		s.reweigh(w)
		floor = w.replicas()
	default:
		floor = 2 + s.random.Int32N(6)
		spec.Replicas = new(floor)
		s.note("scale", fmt.Sprint(w.GetName(), " ", floor))
	}
	if err := s.fleet.Host.Client.Patch(ctx, w.Workload, client.MergeFrom(before)); err != nil {
		return err
	}
	version, err := versionOf(w)
	s.asks = append(s.asks, ask{version: version, app: w.GetName(), floor: floor})
	return err
}

func (s *storm) reweigh(w *subject) {
	layouts := [][]int32{{1, 1, 1}, {3, 0, 0}, {0, 1, 2}, {2, 1, 0}, {1, 0, 2}}
	w.weights = layouts[s.random.IntN(len(layouts))]
	// The other third leave the count as it is, so that they are pure moves.
	if s.random.IntN(3) > 0 {
		w.units = 1 + s.random.Int32N(3)
	}
	spec := w.WorkloadSpec()
	spec.Replicas, spec.Placement.Clusters = new(3*w.units), nil
	for i, name := range members {
		spec.Placement.Clusters = append(spec.Placement.Clusters, framework.Weighted(name, w.weights[i]))
	}
	s.note("reweigh", fmt.Sprint(w.GetName(), w.weights, " x ", w.units))
}

// editCanary changes an annotation, which each of the canary's copies must get.
func (s *storm) editCanary(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"edited": %q}}}`, time.Now().Format(time.RFC3339Nano))
	object := &v1.FleetReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: canary}}
	return s.fleet.Host.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
