package protocol

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// StatefulPod is one pod of a StatefulSet.
type StatefulPod struct {
	Name    string
	Ordinal int32
	// Revision is the pod's controller-revision-hash.
	Revision string
	// Ready is false for a pod that is terminating or stranded, whatever its status says.
	Ready       bool
	Terminating bool
}

func (p StatefulPod) unready() bool { return !p.Ready && !p.Terminating }

// ForStuckPod returns the write that deletes a StatefulSet's pod that is not Ready, and that its controller would wait
// for without end. The write is nil where no pod is stuck. The pods come by rising ordinal.
func ForStuckPod(step scheduler.Step, w v1.Workload, cluster *v1.MemberCluster, c *Object, pods func() []StatefulPod) (*Write, StatefulPod) {
	set, isSet := w.(*v1.FleetStatefulSet)
	if !isSet || c == nil || !c.Observed {
		return nil, StatefulPod{}
	}
	var pod StatefulPod
	var stuck bool
	switch {
	case c.Replicas == 0 && slices.ContainsFunc(cluster.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintFenced }):
		// A zeroed set stops at its first pod that cannot end, and the others would start again with their nodes.
		pod, stuck = first(pods(), StatefulPod.unready)
	case c.Ready < c.Total:
		all := pods()
		if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
			pod, stuck = first(all, c.blocksUpdate)
		}
		if !stuck && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
			pod, stuck = c.blockerOfShrink(all)
		}
	}
	if !stuck {
		return nil, StatefulPod{}
	}
	return &Write{Slot: Slot{Member: step.Member}, Condition: Condition{From: c, Strict: true},
		Intent: "delete " + pod.Name, Replicas: step.Replicas, AfterStatus: step.AfterStatus, OfPod: true}, pod
}

func first(pods []StatefulPod, matches func(StatefulPod) bool) (StatefulPod, bool) {
	if i := slices.IndexFunc(pods, matches); i >= 0 {
		return pods[i], true
	}
	return StatefulPod{}, false
}

func (o *Object) covers(pod StatefulPod) bool {
	return o.FirstOrdinal <= pod.Ordinal && pod.Ordinal < o.FirstOrdinal+o.Replicas
}

// blocksUpdate is true for a pod that is not of the revision that its ordinal should have. While it is not Ready,
// neither a fix nor a rollback would reach it.
func (o *Object) blocksUpdate(pod StatefulPod) bool {
	right := pod.Revision == o.UpdatePodRevision || pod.Ordinal < o.FirstOrdinal+o.Partition && pod.Revision == o.CurrentPodRevision
	return pod.unready() && o.covers(pod) && !right
}

// blockerOfShrink finds the highest of the pods that are to stop, if an OrderedReady set waits for it: it does when
// that pod and a lower one are both not Ready. All that are to stay must be Ready, for only then has the set's
// controller seen to the volume claims of the others.
func (o *Object) blockerOfShrink(pods []StatefulPod) (StatefulPod, bool) {
	var staying int32
	var leaving []StatefulPod
	for _, pod := range pods {
		if !o.covers(pod) {
			leaving = append(leaving, pod)
		} else if pod.Ready {
			staying++
		}
	}
	if staying < o.Replicas || len(leaving) == 0 {
		return StatefulPod{}, false
	}
	highest, lower := leaving[len(leaving)-1], leaving[:len(leaving)-1]
	return highest, highest.unready() && slices.ContainsFunc(lower, func(pod StatefulPod) bool { return !pod.Ready })
}
