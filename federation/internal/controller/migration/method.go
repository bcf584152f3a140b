package migration

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// unschedulableFor is how long the member's scheduler may refuse a replacement. It knows of volumes and spreads.
const unschedulableFor = 30 * time.Second

// A method is a way to move a pod from under its owner.
type method int

const (
	bySurging method = iota
	byRecreating
	byGating
)

func methodOf(m *v1.Migration) method {
	switch o := m.Status.Pod.Owner; {
	case o != nil && o.Kind == kinds.StatefulSet:
		return byRecreating
	case m.Spec.Strategy != v1.StopFirst:
		return bySurging
	case o == nil:
		return byRecreating
	}
	return byGating
}

// podMove holds the inputs of one decision, and the record that it leaves.
type podMove struct {
	*snapshot
	m      *v1.Migration
	record v1.PodMove
	now    time.Time
}

// nextForPod decides the next step of a checked move, and returns what to remember once its writes are sent.
func nextForPod(m *v1.Migration, s *snapshot, now time.Time) (decision, v1.PodMove) {
	p := &podMove{snapshot: s, m: m, record: *m.Status.Pod, now: now}
	var forward, back func() decision
	switch methodOf(m) {
	case bySurging:
		forward, back = p.surge, p.undoSurge
	case byRecreating:
		forward, back = p.recreate, p.undoRecreate
	case byGating:
		forward, back = p.gate, p.undoGate
	}
	var d decision
	switch o := p.record.Owner; {
	case m.Status.Failure != nil:
		d = back()
	case o != nil && s.owner == nil:
		d = fail(reasonVanished, "%s %s was deleted", o.Kind, o.Name)
	default:
		d = forward()
	}
	return d, p.record
}

func (p *podMove) did(step string) bool { return hasStep(p.m, step) }

func vanished(m *v1.Migration) decision {
	return fail(reasonVanished, "pod %s went away before it was moved", m.Spec.From.Pod)
}

func (p *podMove) waitForBudget() decision {
	return waitFor("leave to evict %s: %s", p.m.Spec.From.Pod, p.budget).watching(theBudgets)
}

// waitForOwner also looks again soon at a ReplicationController, which Shoal may not watch.
func (p *podMove) waitForOwner(what string) decision {
	kind, name := p.owner.top()
	d := waitFor("%s %s to %s", kind, name, what).watching(theOwner)
	if kind == replicationController {
		return d.atMost(200 * time.Millisecond)
	}
	return d
}

// awaitReplacement waits until the replacement is available, and then records that.
func (p *podMove) awaitReplacement() decision {
	pod, name, target := p.replacement, p.record.Replacement, p.m.Spec.To.Node
	switch {
	case pod == nil || pod.DeletionTimestamp != nil:
		return fail(reasonTargetFailed, "the replacement %s was deleted", name)
	case ended(pod):
		return fail(reasonTargetFailed, "the replacement %s ended on %s%s", name, target, trouble(pod))
	case ready(pod):
		if left := p.untilAvailable(pod); left > 0 {
			return waitFor("%s to stay Ready for minReadySeconds", name).atMost(left)
		}
		return do().as(stepAvailable, "pod %s is Ready on %s", name, pod.Spec.NodeName)
	}
	d := waitFor("%s to be Ready on %s%s", name, target, trouble(pod))
	if c := podspec.Condition(pod, corev1.PodScheduled); c.Reason == corev1.PodReasonUnschedulable && pod.Status.NominatedNodeName == "" {
		// A gated pod's condition is as old as the pod, so the time counts from the last step.
		left := p.m.Status.Steps[len(p.m.Status.Steps)-1].Time.Add(unschedulableFor).Sub(p.now)
		if left <= 0 {
			return fail(reasonTargetFailed, "the replacement %s cannot be scheduled on %s%s", name, target, trouble(pod))
		}
		return d.atMost(left)
	}
	return d
}

func (p *podMove) untilAvailable(pod *corev1.Pod) time.Duration {
	if p.owner == nil || p.owner.minReadySeconds == 0 {
		return 0
	}
	return podspec.Condition(pod, corev1.PodReady).LastTransitionTime.Add(time.Duration(p.owner.minReadySeconds) * time.Second).Sub(p.now)
}

func (p *podMove) succeed(writes ...write) decision {
	from, to := p.m.Spec.From.Pod, p.record.Replacement
	if from == to {
		return do(writes...).end(moved, "moved pod %s from %s to %s", from, p.record.Node, p.m.Spec.To.Node)
	}
	return do(writes...).end(moved, "pod %s on %s has replaced %s on %s", to, p.m.Spec.To.Node, from, p.record.Node)
}

func (p *podMove) untouched(writes ...write) decision {
	if !active(p.original) {
		return do(writes...).end(putBack, "nothing is left behind")
	}
	return do(writes...).end(putBack, "pod %s still runs on %s", p.original.Name, p.record.Node)
}

// restarted ends the undoing once the pod that was started again has a node.
func (p *podMove) restarted(pod *corev1.Pod, writes ...write) decision {
	switch node := pod.Spec.NodeName; {
	case node != "":
		return do(writes...).end(putBack, "pod %s was started again on %s", pod.Name, node)
	case pinOf(pod) == "" && podspec.Condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable:
		return do(writes...).end(putBack, "pod %s was made again, and waits for a node%s", pod.Name, trouble(pod))
	}
	return waitFor("%s to be scheduled%s", pod.Name, trouble(pod))
}

func (p *podMove) activeSiblings() (n int32) {
	for i := range p.siblings {
		if active(&p.siblings[i]) {
			n++
		}
	}
	return n
}

func (p *podMove) sibling(name string) *corev1.Pod {
	for i := range p.siblings {
		if p.siblings[i].Name == name {
			return &p.siblings[i]
		}
	}
	return nil
}
