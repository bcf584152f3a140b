package migration

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// backOffFor is how long a StatefulSet is left to fail at making the pod. Its tries are then about as far apart.
	// It doubles each time that the set wins all the same.
	backOffFor = 1500 * time.Millisecond
	maxRetries = 3
)

// recreate stops a pod, and makes one of the same name.
//
// A StatefulSet would do so first, on any node. So a finalizer keeps the stopped pod's name taken, and the pod loses
// its owner reference: the set fails to make it, backs off, and does not hear when it goes. The set then adopts the
// replacement.
func (p *podMove) recreate() decision {
	pod, name := p.replacement, p.m.Spec.From.Pod
	switch {
	case p.did(stepAvailable):
		return p.finishRecreate()
	case !p.wanted():
		return fail(reasonVanished, "%s %s no longer has a pod %s", p.owner.Kind, p.owner.Name, name)
	case !p.stoppedByMove() && !active(p.original):
		return vanished(p.m)
	case !p.did(stepSaved):
		return do(p.save(pod)).as(stepSaved, "saved pod %s in Secret %s", name, savedName(p.m))
	case p.saved == nil:
		return fail(reasonVanished, "the Secret %s was deleted", savedName(p.m))
	case active(p.original) && p.budget != "":
		return p.waitForBudget()
	case active(p.original):
		return do(hold(pod), evictPod{pod})
	case pod == nil && !p.did(stepCreated), held(pod), p.original != nil:
		next := p.saved.DeepCopy()
		aim(next, p.m)
		return p.swap(next)
	case pod == nil || p.atTarget(pod):
		if !p.did(stepCreated) {
			return do().as(stepCreated, "created pod %s for %s", name, p.m.Spec.To.Node)
		}
		return p.awaitReplacement()
	case p.owner == nil || p.record.Retries == maxRetries || p.did(stepCreated):
		return fail(reasonTargetFailed, "another pod named %s was made first", name)
	}
	p.record.Retries++
	return do(hold(pod), evictPod{pod})
}

func (p *podMove) save(pod *corev1.Pod) write {
	return savePod{name: savedName(p.m), migration: string(p.m.UID), pod: likeness(pod, p.owner)}
}

func (p *podMove) finishRecreate() decision {
	if pod := p.replacement; p.owner != nil && active(pod) && !controlledBy(pod, p.owner.UID) && p.m.Status.Failure == nil {
		return waitFor("%s %s to adopt %s", p.owner.Kind, p.owner.Name, pod.Name)
	}
	return p.succeed(dropSaved{savedName(p.m)})
}

func (p *podMove) undoRecreate() decision {
	pod, drop := p.replacement, dropSaved{savedName(p.m)}
	switch {
	case p.did(stepAvailable), p.original == nil && ready(pod) && p.atTarget(pod) && !held(pod):
		return p.finishRecreate()
	case active(p.original), !p.stoppedByMove(), !p.wanted():
		if held(pod) {
			return p.untouched(letGo(pod), drop)
		}
		return p.untouched(drop)
	case p.saved == nil && p.did(stepRestarted) && pod != nil:
		return p.restarted(pod)
	case p.saved == nil && held(pod):
		return do(p.save(pod))
	case p.saved == nil:
		return do().end(putBack, "pod %s is left as it is", p.m.Spec.From.Pod)
	case pod == nil || pod.DeletionTimestamp != nil:
		next := p.saved.DeepCopy()
		aimBack(next, p.origin)
		return p.swap(next)
	case pinOf(pod) == p.m.Spec.To.Node && !ready(pod):
		return do(hold(pod), deletePod{pod})
	case held(pod):
		return do(letGo(pod))
	case p.owner != nil && !p.did(stepRestarted) && !ready(pod) && p.strayed(pod) && p.record.Retries < maxRetries:
		p.record.Retries++
		return do(hold(pod), deletePod{pod})
	case !p.did(stepRestarted):
		return do().as(stepRestarted, "created pod %s again", pod.Name)
	}
	return p.restarted(pod, drop)
}

// swap waits until the pod that bears the name has stopped, and then creates the next.
func (p *podMove) swap(next *corev1.Pod) decision {
	pod := p.replacement
	switch {
	case pod == nil:
		return do(createPod{next})
	case !held(pod):
		return waitFor("%s to be gone", pod.Name)
	case pod.DeletionTimestamp == nil:
		return do(evictPod{pod})
	case !p.did(stepEvicted):
		return do().as(stepEvicted, "evicted pod %s from %s", pod.Name, p.record.Node)
	case metav1.GetControllerOf(pod) != nil:
		p.record.ReleasedAt = new(metav1.NewMicroTime(p.now))
		return do(change(pod, func(pod *corev1.Pod) { pod.OwnerReferences = nil }))
	case pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds > 0:
		// The kubelet sets it to zero when the containers have ended and the volumes are unmounted.
		return waitFor("%s to stop on %s", pod.Name, pod.Spec.NodeName)
	case !p.did(stepStopped):
		return do().as(stepStopped, "pod %s has stopped", pod.Name)
	}
	if at := p.record.ReleasedAt; at != nil {
		if left := at.Add(backOffFor << p.record.Retries).Sub(p.now); left > 0 {
			return decision{verdict: wait}.atMost(left)
		}
	}
	return do(letGo(pod), createPod{next})
}

// stoppedByMove tells a pod that the move has stopped from one that someone else has deleted.
func (p *podMove) stoppedByMove() bool { return p.did(stepEvicted) || held(p.original) }

func (p *podMove) atTarget(pod *corev1.Pod) bool {
	return pinOf(pod) == p.m.Spec.To.Node || pod.Spec.NodeName == p.m.Spec.To.Node && p.m.Spec.RestoreFrom == ""
}

// strayed is true for a pod that its StatefulSet has made, and that may not end on an origin that could take it.
func (p *podMove) strayed(pod *corev1.Pod) bool {
	back := p.saved.DeepCopy()
	aimBack(back, p.origin)
	return pinOf(pod) == "" && pinOf(back) != "" && pod.Spec.NodeName != p.record.Node
}

// wanted is false once a StatefulSet has given up the pod's ordinal, which may then run in another member.
func (p *podMove) wanted() bool {
	if p.owner == nil {
		return p.record.Owner == nil
	}
	ordinal, err := strconv.Atoi(strings.TrimPrefix(p.m.Spec.From.Pod, p.owner.Name+"-"))
	return err == nil && ordinal >= int(p.owner.first) && ordinal < int(p.owner.first+p.owner.replicas)
}

func held(pod *corev1.Pod) bool { return pod != nil && slices.Contains(pod.Finalizers, mark) }

func hold(pod *corev1.Pod) write {
	return change(pod, func(pod *corev1.Pod) {
		if !held(pod) {
			pod.Finalizers = append(pod.Finalizers, mark)
		}
	})
}

func letGo(pod *corev1.Pod) write {
	return change(pod, func(pod *corev1.Pod) {
		pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == mark })
	})
}
