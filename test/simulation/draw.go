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

// dice draws one history.
type dice struct {
	*rand.Rand
	members   []string
	workloads []v1.Workload
	drawn     int
}

// Draw returns the history of a seed.
func Draw(seed uint64) History {
	d := &dice{Rand: rand.New(rand.NewPCG(seed, 0x5b0a1))}
	d.members = memberNames[:pick(d, 2, 2, 3, 3, 3, 4)]
	h := History{Seed: seed}
	for i := range d.members {
		h.setup = append(h.setup, d.member(i))
	}
	for i := range pick(d, 1, 1, 1, 1, 1, 2) {
		object := d.workload("w" + strconv.Itoa(i))
		d.workloads = append(d.workloads, object)
		h.setup = append(h.setup, action{Apply: &manifest{object}})
	}
	h.setup[len(d.members)].After = duration(pick(d, 0, time.Second, time.Second, time.Second))
	if seed%11 == 7 { // A draw here would change every recorded history.
		h.setup = append(h.setup, action{DeleteLag: new(duration(deleteLag))})
	}
	// Each history leans to a few kinds of action, and some come thick and fast: races need both.
	kinds := []func() action{d.edit, d.edit, d.edit, d.operation, d.memberFault, d.memberFault, d.hostFault}
	kinds = append(kinds, slices.Repeat(kinds[d.IntN(len(kinds)):][:1], 3)...)
	waits := []time.Duration{0, 15 * time.Millisecond, 50 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second,
		3 * time.Second, 10 * time.Second, 10 * time.Second, 35 * time.Second, 2 * time.Minute, longWait}
	waits = waits[:pick(d, 7, len(waits))]
	for range 3 + d.IntN(16) {
		a := pick(d, kinds...)()
		a.After = duration(pick(d, waits...))
		h.actions = append(h.actions, a)
	}
	h.actions[0].After += duration(pick(d, 0, time.Minute, time.Minute))
	return h
}

// WithPodFaults adds members in which pods do not start or keep running. Those have dice of their own, so that the
// rest of the history stays as its seed gave it.
func (h History) WithPodFaults() History {
	d := &dice{Rand: rand.New(rand.NewPCG(h.Seed, 0x90d5))}
	h.actions = slices.Clone(h.actions)
	members := slices.IndexFunc(h.setup, func(a action) bool { return a.Join == nil })
	for range 1 + d.IntN(3) {
		fault := &memberFault{Member: memberNames[d.IntN(len(memberNames))%members]}
		fault.For = duration(pick(d, 20*time.Second, 7*time.Minute, 40*time.Minute, 2*time.Hour))
		fault.Kind = pick(d, "failPodStarts", "crashPods")
		a := action{After: duration(pick(d, 0, time.Second, time.Minute)), MemberFault: fault}
		at := d.IntN(len(h.actions))
		h.actions[at].After += duration(pick(d, 0, 0, 5*time.Minute, 16*time.Minute))
		h.actions = slices.Insert(h.actions, at, a)
	}
	return h
}

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *dice) duration() duration {
	return duration(pick(d, 2*time.Second, 8*time.Second, 20*time.Second, 45*time.Second, 3*time.Minute, 7*time.Minute, 40*time.Minute))
}

func (d *dice) member(i int) action {
	return action{Join: &join{
		Member:   d.members[i],
		Slots:    pick(d, []int{30, 30}, []int{30, 30}, []int{30, 30}, []int{6, 6}, []int{3, 3}, []int{3}),
		Region:   pick(d, "", "", "east", "west"),
		CacheLag: duration(pick(d, 0, 0, 0, 300*time.Millisecond)),
		Startup:  duration(pick(d, 2*time.Second, 2*time.Second, 20*time.Second)),
	}}
}

func (d *dice) workload(name string) v1.Workload {
	var w v1.Workload
	blocks := false
	switch d.IntN(8) {
	case 0:
		w = &v1.FleetReplicaSet{}
	case 1, 2, 3:
		set := &v1.FleetStatefulSet{}
		set.Spec.PodManagementPolicy = pick(d, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
		set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType}
		w, blocks = set, d.oneIn(3)
	default:
		w = &v1.FleetDeployment{}
	}
	w.SetNamespace("shop")
	w.SetName(name)
	spec := w.WorkloadSpec()
	spec.Replicas = new(d.replicas(w))
	spec.Template.Spec.Containers = []corev1.Container{{Image: "v1"}}
	spec.Placement = d.placement(w, blocks)
	spec.Rollout = v1.Rollout{OnFailure: pick(d, v1.FailureHalt, v1.FailureRollback), MaxClusters: new(pick[int32](d, 1, 1, 2))}
	if d.oneIn(4) {
		spec.Rollout.Stages = []v1.Stage{{Clusters: []string{pick(d, d.members...)}, Soak: &metav1.Duration{Duration: time.Minute}}}
	}
	return w
}

func (d *dice) replicas(w v1.Workload) int32 {
	if w.WorkloadKind() == v1.KindFleetStatefulSet {
		return d.Int32N(7)
	}
	return d.Int32N(13)
}

func (d *dice) placement(w v1.Workload, blocks bool) v1.Placement {
	isSet := w.WorkloadKind() == v1.KindFleetStatefulSet
	p := v1.Placement{Policy: pick(d, v1.PolicyWeighted, v1.PolicyWeighted, v1.PolicyWeighted, v1.PolicyCapacity, v1.PolicyPacked)}
	p.Rebalance = new(!d.oneIn(3))
	p.MaxSurge = new(pick(d, intstr.FromInt32(2), intstr.FromString("25%"), intstr.FromString("100%")))
	if d.oneIn(4) {
		p.FailoverAfter = &metav1.Duration{Duration: 5 * time.Second}
	}
	if !isSet || blocks {
		p.Failover = pick(d, v1.FailoverAutomatic, v1.FailoverAutomatic, v1.FailoverManual)
	}
	switch {
	case !isSet && d.oneIn(12):
		p.Policy = v1.PolicyDuplicated
	case d.oneIn(7):
		p.Spread = &v1.Spread{TopologyKey: corev1.LabelTopologyRegion, MinSurviving: new(intstr.FromString(pick(d, "50%", "100%")))}
	}
	for i, name := range d.members {
		entry := v1.ClusterEntry{Name: name, Weight: new(pick[int32](d, 1, 1, 1, 1, 2, 3, 0)), Tier: pick[int32](d, 0, 0, 0, 1)}
		switch d.IntN(14) {
		case 0:
			entry.MinReplicas = 1 + d.Int32N(3)
		case 1:
			entry.MaxReplicas = new(d.Int32N(5))
		case 2:
			entry.Standby = &v1.Standby{Mode: pick(d, v1.StandbyCold, v1.StandbyWarm, v1.StandbyHot), Replicas: new(intstr.FromString("25%"))}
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
