package simulation

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// longWait is a pause after which a fleet has done what it can.
	longWait  = 15 * time.Minute
	deleteLag = 4 * time.Second
)

var memberNames = []string{"a", "b", "c", "d"}

// generator draws one history.
type generator struct {
	*rand.Rand
	members   []string
	workloads []v1.Workload
	drawn     int
}

// Draw returns the history of a seed.
func Draw(seed uint64) History {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0x5b0a1))}
	g.members = memberNames[:pick(g, 2, 2, 3, 3, 3, 4)]
	h := History{Seed: seed}
	for i := range g.members {
		h.setup = append(h.setup, g.member(i))
	}
	for i := range pick(g, 1, 1, 1, 1, 1, 2) {
		object := g.workload("w" + strconv.Itoa(i))
		g.workloads = append(g.workloads, object)
		h.setup = append(h.setup, action{Apply: &manifest{object}})
	}
	h.setup[len(g.members)].After = duration(pick(g, 0, time.Second, time.Second, time.Second))
	if seed%11 == 7 { // A draw here would change every recorded history.
		h.setup = append(h.setup, action{DeleteLag: new(duration(deleteLag))})
	}
	h.actions = g.actions(g.edit)
	return h
}

func (g *generator) actions(edit func() action) (actions []action) {
	// Each history favors a few kinds of action, and in some the actions follow each other closely. Races need both.
	kinds := []func() action{edit, edit, edit, g.operation, g.memberFault, g.memberFault, g.hostFault}
	kinds = append(kinds, slices.Repeat(kinds[g.IntN(len(kinds)):][:1], 3)...)
	waits := []time.Duration{0, 15 * time.Millisecond, 50 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second,
		3 * time.Second, 10 * time.Second, 10 * time.Second, 35 * time.Second, 2 * time.Minute, longWait}
	waits = waits[:pick(g, 7, len(waits))]
	for range 3 + g.IntN(16) {
		a := pick(g, kinds...)()
		a.After = duration(pick(g, waits...))
		actions = append(actions, a)
	}
	actions[0].After += duration(pick(g, 0, time.Minute, time.Minute))
	return actions
}

// WithPodFaults adds members in which pods do not start or keep running. Those have a generator of their own, so that the
// rest of the history stays as its seed gave it.
func (h History) WithPodFaults() History {
	g := &generator{Rand: rand.New(rand.NewPCG(h.Seed, 0x90d5))}
	h.actions = slices.Clone(h.actions)
	members := slices.IndexFunc(h.setup, func(a action) bool { return a.Join == nil })
	for range 1 + g.IntN(3) {
		fault := &memberFault{Member: memberNames[g.IntN(len(memberNames))%members]}
		fault.For = duration(pick(g, 20*time.Second, 7*time.Minute, 40*time.Minute, 2*time.Hour))
		fault.Kind = pick(g, "failPodStarts", "crashPods")
		a := action{After: duration(pick(g, 0, time.Second, time.Minute)), MemberFault: fault}
		at := g.IntN(len(h.actions))
		h.actions[at].After += duration(pick(g, 0, 0, 5*time.Minute, 16*time.Minute))
		h.actions = slices.Insert(h.actions, at, a)
	}
	return h
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) duration() duration {
	return duration(pick(g, 2*time.Second, 8*time.Second, 20*time.Second, 45*time.Second, 3*time.Minute, 7*time.Minute, 40*time.Minute))
}

func (g *generator) member(i int) action {
	return action{Join: &join{
		Member:   g.members[i],
		Slots:    pick(g, []int{30, 30}, []int{30, 30}, []int{30, 30}, []int{6, 6}, []int{3, 3}, []int{3}),
		Region:   pick(g, "", "", "east", "west"),
		CacheLag: duration(pick(g, 0, 0, 0, 300*time.Millisecond)),
		Startup:  duration(pick(g, 2*time.Second, 2*time.Second, 20*time.Second)),
	}}
}

func (g *generator) workload(name string) v1.Workload {
	var w v1.Workload
	blocks := false
	switch g.IntN(8) {
	case 0:
		w = &v1.FleetReplicaSet{}
	case 1, 2, 3:
		set := &v1.FleetStatefulSet{}
		set.Spec.PodManagementPolicy = pick(g, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
		set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType}
		w, blocks = set, g.oneIn(3)
	default:
		w = &v1.FleetDeployment{}
	}
	w.SetNamespace("shop")
	w.SetName(name)
	spec := w.WorkloadSpec()
	spec.Replicas = new(g.replicas(w))
	spec.Template.Spec.Containers = []corev1.Container{{Image: "v1"}}
	spec.Placement = g.placement(w, blocks)
	spec.Rollout = v1.Rollout{OnFailure: pick(g, v1.FailureHalt, v1.FailureRollback), MaxClusters: new(pick[int32](g, 1, 1, 2))}
	if g.oneIn(4) {
		spec.Rollout.Stages = []v1.Stage{{Clusters: []string{pick(g, g.members...)}, Soak: &metav1.Duration{Duration: time.Minute}}}
	}
	return w
}

func (g *generator) replicas(w v1.Workload) int32 {
	if w.WorkloadKind() == v1.KindFleetStatefulSet {
		return g.Int32N(7)
	}
	return g.Int32N(13)
}

func (g *generator) placement(w v1.Workload, blocks bool) v1.Placement {
	isSet := w.WorkloadKind() == v1.KindFleetStatefulSet
	p := v1.Placement{Policy: pick(g, v1.PolicyWeighted, v1.PolicyWeighted, v1.PolicyWeighted, v1.PolicyCapacity, v1.PolicyPacked)}
	p.Rebalance = new(!g.oneIn(3))
	p.MaxSurge = new(pick(g, intstr.FromInt32(2), intstr.FromString("25%"), intstr.FromString("100%")))
	if g.oneIn(4) {
		p.FailoverAfter = &metav1.Duration{Duration: 5 * time.Second}
	}
	if !isSet || blocks {
		p.Failover = pick(g, v1.FailoverAutomatic, v1.FailoverAutomatic, v1.FailoverManual)
	}
	switch {
	case !isSet && g.oneIn(12):
		p.Policy = v1.PolicyDuplicated
	case g.oneIn(7):
		p.Spread = &v1.Spread{TopologyKey: corev1.LabelTopologyRegion, MinSurviving: new(intstr.FromString(pick(g, "50%", "100%")))}
	}
	for i, name := range g.members {
		entry := v1.ClusterEntry{Name: name, Weight: new(pick[int32](g, 1, 1, 1, 1, 2, 3, 0)), Tier: pick[int32](g, 0, 0, 0, 1)}
		switch g.IntN(14) {
		case 0:
			entry.MinReplicas = 1 + g.Int32N(3)
		case 1:
			entry.MaxReplicas = new(g.Int32N(5))
		case 2:
			entry.Standby = &v1.Standby{Mode: pick(g, v1.StandbyCold, v1.StandbyWarm, v1.StandbyHot), Replicas: new(intstr.FromString("25%"))}
			if isSet && entry.Standby.Mode == v1.StandbyHot {
				entry.Standby = nil
			}
		case 3:
			if i > 0 {
				continue
			}
		}
		if blocks {
			entry.FirstOrdinal = new(int32(10 * i))
		}
		p.Clusters = append(p.Clusters, entry)
	}
	return p
}
