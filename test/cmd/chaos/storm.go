package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/sandbox"
	"shoal.dev/shoal/internal/stage"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// subject is a workload, with what its author expects of it.
type subject struct {
	v1.Workload
	// weights are those of a, b and c, and units multiplies them to the layout. Without weights only the total is known.
	weights []int32
	units   int32
	// floor is the fewest replicas asked for since the fleet was last at rest.
	floor int32
	// rolls is true for the workloads whose template changes, which may cost availability.
	rolls bool
}

func (s *subject) replicas() int32 { return *s.WorkloadSpec().Replicas }

// storm does the damage.
type storm struct {
	fleet    *stage.Stage
	random   *rand.Rand
	subjects []*subject
	// stranger is a Deployment in c that is not Shoal's, and has the name of a workload.
	stranger *appsv1.Deployment
	releases []func()
	rival    *sandbox.Process
	images   int

	diary strings.Builder
	tally map[string]int
}

func (s *storm) populate(ctx context.Context) error {
	spec := stage.Spec("stranger", 1)
	s.stranger = &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "contested"},
		Spec: appsv1.DeploymentSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template}}
	if err := s.fleet.Member("c").Client.Create(ctx, s.stranger); err != nil {
		return err
	}
	sticky := stage.Deployment(namespace, "sticky", 6)
	sticky.Spec.Placement.Rebalance = new(false)
	db, rollingDB := stage.StatefulSet(namespace, "db", 5), stage.StatefulSet(namespace, "log", 3)
	db.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	s.subjects = []*subject{
		{Workload: stage.Deployment(namespace, "web", 6), weights: []int32{1, 1, 1}, units: 2},
		{Workload: stage.ReplicaSet(namespace, "set", 3), weights: []int32{1, 1, 1}, units: 1},
		{Workload: stage.Deployment(namespace, "rolling", 6), weights: []int32{1, 1, 1}, units: 2, rolls: true},
		{Workload: sticky}, {Workload: stage.Deployment(namespace, "contested", 4)}, {Workload: db}, {Workload: rollingDB, rolls: true},
	}
	for _, w := range s.subjects {
		w.WorkloadSpec().Placement.FailoverAfter = &metav1.Duration{Duration: 2 * time.Second}
		if err := s.fleet.Host.Client.Create(ctx, w.Workload); err != nil {
			return err
		}
	}
	return nil
}

// rage does one thing after another, and then mends all.
func (s *storm) rage(ctx context.Context) error {
	s.diary.Reset()
	for _, w := range s.subjects {
		w.floor = w.replicas()
	}
	for end := time.Now().Add(stormLength); time.Now().Before(end); {
		if err := s.strike(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(s.random.Int64N(int64(2 * time.Second)))):
		}
	}
	return s.mend(ctx)
}

func (s *storm) note(kind, detail string) {
	s.tally[kind]++
	fmt.Fprintf(&s.diary, "  %s %s %s\n", time.Now().Format("15:04:05.000"), kind, detail)
}

func (s *storm) strike(ctx context.Context) error {
	member := s.fleet.Members[s.random.IntN(len(members))]
	switch draw := s.random.IntN(100); {
	case draw < 10:
		s.note("kill", "")
		return s.fleet.RestartController()
	case draw < 13:
		return s.toggleRival()
	case draw < 20:
		s.note("cut", member.Name)
		member.Link.Cut()
	case draw < 27:
		s.note("refuse", member.Name)
		member.Link.Refuse()
	case draw < 31:
		s.note("hold", member.Name)
		s.releases = append(s.releases, member.Link.Hold())
	case draw < 52:
		s.note("heal", member.Name)
		member.Link.Heal()
		s.release()
	case draw < 54:
		s.note("restart-api", member.Name)
		return member.RestartAPIServer(ctx)
	case draw < 55:
		s.note("restart-api", "host")
		return s.fleet.Host.RestartAPIServer(ctx)
	case draw < 61:
		return s.setDrained(ctx, member.Name, s.random.IntN(2) == 0)
	default:
		return s.edit(ctx, s.subjects[s.random.IntN(len(s.subjects))])
	}
	return nil
}

// toggleRival starts or kills a second controller that also believes that it leads.
func (s *storm) toggleRival() error {
	if s.rival != nil {
		s.rival.Kill()
		s.rival = nil
		return nil
	}
	s.note("second-leader", "")
	s.rival = s.fleet.Controller
	return s.fleet.StartController()
}

func (s *storm) release() {
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
}

func (s *storm) setDrained(ctx context.Context, name string, drained bool) error {
	before := &v1.MemberCluster{}
	if err := s.fleet.Host.Client.Get(ctx, client.ObjectKey{Name: name}, before); err != nil {
		return err
	}
	after := before.DeepCopy()
	if after.Spec.Taints = nil; drained {
		s.note("drain", name)
		after.Spec.Taints = []corev1.Taint{{Key: v1.TaintDrained, Effect: corev1.TaintEffectNoExecute}}
	}
	return s.fleet.Host.Client.Patch(ctx, after, client.MergeFrom(before))
}

func (s *storm) edit(ctx context.Context, w *subject) error {
	before, spec := w.DeepCopyObject().(client.Object), w.WorkloadSpec()
	switch {
	case w.rolls && s.random.IntN(2) == 0:
		s.images++
		spec.Template.Spec.Containers[0].Image = fmt.Sprintf("example.com/web:v%d", s.images)
		s.note("new-image", w.GetName())
	case w.weights != nil:
		// A third of these leave the count as it is, so that they are pure moves.
		layouts := [][]int32{{1, 1, 1}, {3, 0, 0}, {0, 1, 2}, {2, 1, 0}, {1, 0, 2}}
		if w.weights = layouts[s.random.IntN(len(layouts))]; s.random.IntN(3) > 0 {
			w.units = 1 + s.random.Int32N(3)
		}
		spec.Replicas, spec.Placement.Clusters = new(3*w.units), nil
		for i, name := range members {
			spec.Placement.Clusters = append(spec.Placement.Clusters, stage.Weighted(name, w.weights[i]))
		}
		s.note("reweigh", fmt.Sprint(w.GetName(), w.weights, " x ", w.units))
	default:
		spec.Replicas = new(2 + s.random.Int32N(6))
		s.note("scale", fmt.Sprint(w.GetName(), " ", *spec.Replicas))
	}
	w.floor = min(w.floor, w.replicas())
	return s.fleet.Host.Client.Patch(ctx, w.Workload, client.MergeFrom(before))
}

func (s *storm) mend(ctx context.Context) error {
	s.note("mend", "")
	if s.release(); s.rival != nil {
		s.rival.Kill()
		s.rival = nil
	}
	for _, member := range s.fleet.Members {
		member.Link.Heal()
		if err := s.setDrained(ctx, member.Name, false); err != nil {
			return err
		}
	}
	return nil
}
