package migration

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const lowestCost = "-2147483647"

// surge starts a replacement that the owner does not count. Once it is available the owner adopts it, has one pod too
// many, and removes the original, which has been made the cheapest to lose. A bare pod is evicted instead.
func (p *podMove) surge() decision {
	original, pod := p.original, p.replacement
	switch {
	case p.pastReturn():
		return p.finishSurge()
	case !active(original):
		return vanished(p.m)
	case !p.did(stepCreated):
		d := do().as(stepCreated, "created pod %s for %s", p.record.Replacement, p.m.Spec.To.Node)
		if pod == nil {
			d.writes = []write{createPod{surgePod(p.m, original, p.owner)}}
		}
		return d
	}
	if d := p.awaitReplacement(); d.step == "" || !p.did(stepAvailable) {
		return d
	}
	if p.budget != "" {
		return p.waitForBudget()
	}
	if p.owner == nil {
		return do(evictPod{original})
	}
	if d, unsafe := p.wouldShedAnother(); unsafe {
		return d
	}
	// The owner sees the two changes in this order, for both reach it through one watch.
	return do(
		change(original, func(pod *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, lowestCost)
		}),
		change(pod, func(pod *corev1.Pod) { handOver(pod, p.owner) }),
	)
}

// pastReturn is true once the replacement is relied on.
func (p *podMove) pastReturn() bool {
	if !active(p.replacement) || !p.did(stepAvailable) {
		return false
	}
	return !marked(p.replacement) || p.record.Owner == nil && !active(p.original)
}

// wouldShedAnother waits while the owner might remove a pod other than the original, or none.
func (p *podMove) wouldShedAnother() (decision, bool) {
	switch {
	case p.owner.rolling:
		return p.waitForOwner("end its rollout"), true
	case !p.owner.observed || p.activeSiblings() != p.owner.replicas:
		return p.waitForOwner("end its scaling"), true
	}
	for i := range p.siblings {
		if other := &p.siblings[i]; active(other) && other.UID != p.original.UID && removalRank(other) < removalRank(p.original) {
			return waitFor("%s to be Ready, as its owner would remove it in place of %s", other.Name, p.original.Name), true
		}
	}
	return decision{}, false
}

// removalRank orders pods as a ReplicaSet does before it looks at their deletion cost. The lowest goes first.
func removalRank(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case pod.Status.Phase == corev1.PodPending:
		return 1
	case pod.Status.Phase != corev1.PodRunning:
		return 2
	case !ready(pod):
		return 3
	}
	return 4
}

func (p *podMove) finishSurge() decision {
	pod, name := p.replacement, p.m.Spec.From.Pod
	if p.record.Owner == nil {
		switch {
		case !p.did(stepEvicted):
			return do().as(stepEvicted, "evicted pod %s from %s", name, p.record.Node)
		case marked(pod):
			return p.succeed(change(pod, func(pod *corev1.Pod) { handOver(pod, nil) }))
		}
		return p.succeed()
	}
	switch o := p.record.Owner; {
	case !p.did(stepHandedOver):
		return do().as(stepHandedOver, "handed %s to %s %s, which removes %s", pod.Name, o.Kind, o.Name, name)
	case !active(p.original) && controlledBy(pod, o.UID):
		return p.succeed()
	case active(p.sibling(name)) && active(p.sibling(pod.Name)) && p.activeSiblings() <= p.owner.replicas:
		return fail(reasonTargetFailed, "%s %s changed during the handover, and needs both pods", o.Kind, o.Name)
	}
	return p.waitForOwner("remove " + name)
}

func (p *podMove) undoSurge() decision {
	original, pod := p.original, p.replacement
	if p.pastReturn() && !active(original) && (p.owner != nil || p.record.Owner == nil) {
		return p.finishSurge()
	}
	var writes []write
	if active(original) && original.Annotations[corev1.PodDeletionCost] == lowestCost && p.record.DeletionCost != lowestCost {
		writes = append(writes, change(original, func(pod *corev1.Pod) {
			if p.record.DeletionCost == "" {
				delete(pod.Annotations, corev1.PodDeletionCost)
			} else {
				pod.Annotations[corev1.PodDeletionCost] = p.record.DeletionCost
			}
		}))
	}
	switch {
	case pod == nil || pod.DeletionTimestamp != nil:
	case !marked(pod) && p.did(stepAvailable) && p.owner != nil:
		// Deleting it now could meet the owner's deletion of the original.
		return do(writes...).end(putBack, "pod %s stays on %s, as its owner counts it", pod.Name, pod.Spec.NodeName)
	case p.uninstalling && ready(pod):
		return do(writes...).end(putBack, "Shoal is being removed, so pod %s is left running", pod.Name)
	default:
		writes = append(writes, deletePod{pod})
	}
	return p.untouched(writes...)
}
