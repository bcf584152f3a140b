package migration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

var gate = corev1.PodSchedulingGate{Name: mark}

// gate stops a pod whose owner replaces it at once, under another name.
//
// For a moment the owner's template has a scheduling gate, so that this replacement waits. Once the original has gone
// it is aimed at the target and let through. A Deployment is paused meanwhile, or it would roll the change back.
func (p *podMove) gate() decision {
	original, pod := p.original, p.replacement
	switch {
	case p.did(stepAvailable):
		return p.succeed()
	case !active(original) && !p.did(stepHeld):
		return vanished(p.m)
	case active(original):
		return p.evictUnderGate()
	case !p.did(stepEvicted):
		return do().as(stepEvicted, "evicted pod %s from %s", p.m.Spec.From.Pod, p.record.Node)
	case p.record.Replacement == "":
		if d, possible := p.pickGated(); possible {
			return d
		}
		return fail(reasonVanished, "%s %s needs no pod in place of %s", p.owner.Kind, p.owner.Name, p.m.Spec.From.Pod)
	}
	if d, pending := p.openGate(); pending {
		return d
	}
	switch {
	case original != nil && !ended(original):
		return waitFor("%s to stop on %s", original.Name, p.record.Node)
	case !p.did(stepStopped):
		return do().as(stepStopped, "pod %s has stopped", p.m.Spec.From.Pod)
	case gated(pod):
		return do(letThrough(pod, func(pod *corev1.Pod) { aim(pod, p.m) }))
	case !p.did(stepCreated):
		return do().as(stepCreated, "sent pod %s to %s", p.record.Replacement, p.m.Spec.To.Node)
	}
	return p.awaitReplacement()
}

func (p *podMove) evictUnderGate() decision {
	if p.budget != "" || p.owner.rolling && !p.templateGated() {
		if d, pending := p.openGate(); pending {
			return d
		}
		if p.budget != "" {
			return p.waitForBudget()
		}
		return p.waitForOwner("end its rollout")
	}
	if d, pending := p.closeGate(); pending {
		return d
	}
	if !p.did(stepHeld) {
		return do().as(stepHeld, "new pods of %s %s wait at a scheduling gate", p.owner.Kind, p.owner.Name)
	}
	return do(evictPod{p.original})
}

func (p *podMove) undoGate() decision {
	pod := p.replacement
	if p.owner == nil {
		if o := p.record.Owner; o.Deployment != "" && !o.Paused {
			return p.untouched(pauseDeployment{o.Deployment, false})
		}
		return p.untouched()
	}
	leaving := p.original
	if p.record.Abandoned != "" {
		leaving = p.sibling(p.record.Abandoned)
	}
	switch onTarget := active(pod) && pinOf(pod) == p.m.Spec.To.Node; {
	case p.did(stepAvailable), onTarget && ready(pod):
		return p.succeed()
	case onTarget && p.record.Abandoned == "":
		p.record.Abandoned, p.record.Replacement = pod.Name, ""
		return do()
	case p.record.Abandoned != "" && active(leaving) && (!p.uninstalling || !ready(leaving)):
		if d, pending := p.closeGate(); pending {
			return d
		}
		return do(deletePod{leaving})
	case !active(leaving) && p.record.Replacement == "" && p.templateGated():
		if d, possible := p.pickGated(); possible {
			return d
		}
	}
	if d, pending := p.openGate(); pending {
		return d
	}
	switch {
	case !active(pod):
		return p.untouched()
	case gated(pod) && leaving != nil && !ended(leaving):
		return waitFor("%s to stop on %s", leaving.Name, leaving.Spec.NodeName)
	case gated(pod):
		return do(letThrough(pod, func(pod *corev1.Pod) { aimBack(pod, p.origin) }))
	case !p.did(stepRestarted):
		return do().as(stepRestarted, "started pod %s in place of %s", pod.Name, p.m.Spec.From.Pod)
	}
	return p.restarted(pod)
}

// pickGated chooses the replacement. That is not possible if the owner has all its pods, and none waits at the gate.
func (p *podMove) pickGated() (d decision, possible bool) {
	for i := range p.siblings {
		if pod := &p.siblings[i]; gated(pod) {
			p.record.Replacement = pod.Name
			return do(), true
		}
	}
	// The list may be from before the eviction.
	outdated := p.record.Abandoned == "" && active(p.sibling(p.m.Spec.From.Pod))
	return p.waitForOwner("make a pod"), outdated || p.activeSiblings() < p.owner.replicas
}

// closeGate has each controller see one change before the next is made, as their caches are not in step.
func (p *podMove) closeGate() (d decision, pending bool) {
	switch o := p.owner; {
	case o.Deployment != "" && !o.Paused:
		return do(pauseDeployment{o.Deployment, true}), true
	case !o.observed:
		return p.waitForOwner("be seen by its controller"), true
	case !p.templateGated():
		return do(gateOwner{o, true}), true
	}
	return decision{}, false
}

// openGate undoes closeGate, and lets all pods through but the replacement.
func (p *podMove) openGate() (d decision, pending bool) {
	switch o := p.owner; {
	case p.templateGated():
		return do(gateOwner{o, false}), true
	case !o.observed && (o.Paused || p.did(stepHeld)):
		return p.waitForOwner("be seen by its controller"), true
	case o.Paused && !p.record.Owner.Paused:
		return do(pauseDeployment{o.Deployment, false}), true
	}
	for i := range p.siblings {
		if pod := &p.siblings[i]; gated(pod) && pod.Name != p.record.Replacement {
			d.writes = append(d.writes, letThrough(pod, func(*corev1.Pod) {}))
		}
	}
	return d, len(d.writes) > 0
}

func (p *podMove) templateGated() bool {
	return slices.Contains(p.owner.template.Spec.SchedulingGates, gate)
}

func gated(pod *corev1.Pod) bool {
	return active(pod) && slices.Contains(pod.Spec.SchedulingGates, gate)
}

func ungated(gates []corev1.PodSchedulingGate) (others []corev1.PodSchedulingGate) {
	for _, g := range gates {
		if g != gate {
			others = append(others, g)
		}
	}
	return others
}

// letThrough may also narrow the pod's affinity, which the member allows only while it has a gate.
func letThrough(pod *corev1.Pod, direct func(*corev1.Pod)) write {
	return change(pod, func(pod *corev1.Pod) {
		direct(pod)
		pod.Spec.SchedulingGates = ungated(pod.Spec.SchedulingGates)
	})
}
