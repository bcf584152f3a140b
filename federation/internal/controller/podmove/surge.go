package podmove

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation/internal/controller/migration/move"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const lowestDeletionCost = "-2147483647"

// surge is the method of the strategy StartFirst. It starts a replacement that the pod's owner does not count. Once
// that is available, the owner adopts it, has one pod too many, and deletes the original, which has been given the
// lowest deletion cost. An original without an owner is evicted instead.
type surge struct{}

func (su surge) phases() []phase {
	return []phase{
		until(su.committed,
			requireOriginal,
			su.createReplacement,
			awaitAvailable,
			awaitBudget,
			su.awaitStableOwner,
			su.handOver,
		),
		su.finish,
	}
}

func (su surge) undoPhases() []phase {
	return []phase{
		su.finishIfOriginalGone,
		su.removeReplacement,
	}
}

// committed is true once the replacement has been handed over, or an original without an owner has been evicted.
func (surge) committed(s *scope) bool {
	if !isActive(s.replacement) || !s.did(move.StepAvailable) {
		return false
	}
	return !hasMoveLabel(s.replacement) || s.status.Owner == nil && !isActive(s.original)
}

func (su surge) createReplacement(s *scope) *decision {
	if s.did(move.StepCreated) {
		return nil
	}
	d := complete(move.StepCreated, "created pod %s for %s", s.status.Replacement, s.m.Spec.To.Node)
	if s.replacement == nil {
		return d.after(createPod{su.newReplacement(s.m, s.original, s.owner)})
	}
	return d
}

// awaitStableOwner waits while the owner might delete a pod other than the original, or none at all.
func (surge) awaitStableOwner(s *scope) *decision {
	switch {
	case s.owner == nil:
		return nil
	case s.owner.rollingOut:
		return s.waitForOwner("finish its rollout")
	case !s.owner.observed || s.activeSiblings() != s.owner.replicas:
		return s.waitForOwner("finish scaling")
	}
	for i := range s.siblings {
		if other := &s.siblings[i]; isActive(other) && other.UID != s.original.UID && deletionRank(other) < deletionRank(s.original) {
			return waitFor("%s to be Ready, as its owner would remove it in place of %s", other.Name, s.original.Name)
		}
	}
	return nil
}

// deletionRank orders pods as a ReplicaSet does before it looks at their deletion cost. The lowest is deleted first.
func deletionRank(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case pod.Status.Phase == corev1.PodPending:
		return 1
	case pod.Status.Phase != corev1.PodRunning:
		return 2
	case !isReady(pod):
		return 3
	}
	return 4
}

func (surge) handOver(s *scope) *decision {
	if s.owner == nil {
		return send(evictPod{s.original})
	}
	// The owner sees the two patches in this order, because both reach it through one watch.
	return send(
		patch(s.original, func(pod *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, lowestDeletionCost)
		}),
		patch(s.replacement, func(pod *corev1.Pod) {
			delete(pod.Labels, moveKey)
			maps.Copy(pod.Labels, s.owner.selector.MatchLabels)
			pod.OwnerReferences = nil
		}),
	)
}

func (surge) finish(s *scope) *decision {
	pod, name, o := s.replacement, s.m.Spec.From.Pod, s.status.Owner
	switch {
	case o == nil && !s.did(move.StepEvicted):
		return recordEvicted(s)
	case o == nil && hasMoveLabel(pod):
		return succeed(s).after(patch(pod, func(pod *corev1.Pod) { delete(pod.Labels, moveKey) }))
	case o == nil:
		return succeed(s)
	case !s.did(move.StepHandedOver):
		return complete(move.StepHandedOver, "handed %s to %s %s, which removes %s", pod.Name, o.Kind, o.Name, name)
	case !isActive(s.original) && isControlledBy(pod, o.UID):
		return succeed(s)
	case isActive(s.sibling(name)) && isActive(s.sibling(pod.Name)) && s.activeSiblings() <= s.owner.replicas:
		return fail(move.ReasonTargetFailed, "%s %s changed during the handover, and needs both pods", o.Kind, o.Name)
	}
	return s.waitForOwner("remove " + name)
}

// finishIfOriginalGone lets a move succeed after all, if the replacement has already taken the original's place.
func (su surge) finishIfOriginalGone(s *scope) *decision {
	if su.committed(s) && !isActive(s.original) && (s.owner != nil || s.status.Owner == nil) {
		return su.finish(s)
	}
	return nil
}

// removeReplacement also gives the original its own deletion cost back.
func (surge) removeReplacement(s *scope) *decision {
	var writes []write
	cost := s.status.DeletionCost
	if isActive(s.original) && s.original.Annotations[corev1.PodDeletionCost] == lowestDeletionCost && cost != lowestDeletionCost {
		writes = append(writes, patch(s.original, func(pod *corev1.Pod) {
			if cost == "" {
				delete(pod.Annotations, corev1.PodDeletionCost)
			} else {
				pod.Annotations[corev1.PodDeletionCost] = cost
			}
		}))
	}
	switch pod := s.replacement; {
	case pod == nil || pod.DeletionTimestamp != nil:
	case !hasMoveLabel(pod) && s.did(move.StepAvailable) && s.owner != nil:
		// The owner may be deleting the original at this moment, and both pods would be lost.
		return end(move.Undone, "pod %s stays on %s, as its owner counts it", pod.Name, pod.Spec.NodeName).after(writes...)
	case s.uninstalling && isReady(pod):
		return end(move.Undone, "Shoal is being removed, so pod %s is left running", pod.Name).after(writes...)
	default:
		writes = append(writes, deletePod{pod})
	}
	return undoneWithoutRestart(s).after(writes...)
}

// replacementName looks like a name that the pod's owner might have generated, and is the same after a restart.
func (surge) replacementName(m *v1.Migration, original *corev1.Pod) string {
	base := original.GenerateName
	if base == "" {
		base = original.Name + "-"
	}
	return fmt.Sprintf("%.56s%.3x", base, sha256.Sum256([]byte(m.UID)))
}

// newReplacement returns a pod that the owner does not count until handOver.
func (surge) newReplacement(m *v1.Migration, original *corev1.Pod, o *owner) *corev1.Pod {
	var pod *corev1.Pod
	if o == nil {
		pod = clonePod(original, nil)
		if pod.GenerateName == "" {
			pod.GenerateName = original.Name + "-" // This keeps the name from growing with each move.
		}
	} else {
		template := o.template.DeepCopy()
		pod = &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{Namespace: original.Namespace,
			GenerateName: o.Name + "-", Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers}}
		pod.Spec.NodeName = ""
		if o.Deployment != "" && o.selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] != "" {
			delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		} else {
			// Services and network policies may select by any other label, so a controller reference prevents adoption.
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: original.Name, UID: original.UID, Controller: new(true)}}
		}
	}
	pod.Name = m.Status.Pod.Replacement
	metav1.SetMetaDataLabel(&pod.ObjectMeta, moveKey, string(m.UID))
	pinToTarget(pod, m)
	return pod
}

func hasMoveLabel(pod *corev1.Pod) bool { return pod != nil && pod.Labels[moveKey] != "" }

// preflight refuses a pod whose volumes cannot be mounted on two nodes at once.
func (su surge) preflight(ctx context.Context, c memberClient, m *v1.Migration, found *candidate) (*corev1.Pod, error) {
	for _, volume := range found.pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := c.CoreV1().PersistentVolumeClaims(c.namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if modes := claim.Spec.AccessModes; !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany) {
			return nil, move.Failuref(move.ReasonNotMovable,
				"pod %s mounts the claim %s, which only one node can use at a time; use the strategy StopFirst", found.pod.Name, claim.Name)
		}
	}
	return c.dryRunCreate(ctx, su.newReplacement(m, found.pod, found.owner))
}

// observe asks the budgets only when the original is due to go.
func (surge) observe(ctx context.Context, c memberClient, m *v1.Migration, s *snapshot) error {
	err := s.readPods(ctx, c, m)
	switch {
	case err != nil, m.Status.Failure != nil, !isActive(s.original), !move.HasStep(m, move.StepAvailable), !hasMoveLabel(s.replacement):
	case metav1.GetControllerOf(s.replacement) != nil:
		s.budgetRefusal, err = c.budgetShortfall(ctx, s.original)
	default:
		s.budgetRefusal, err = c.evictionRefusal(ctx, s.original)
	}
	return err
}

func (surge) describe(m *v1.Migration, budgetRefusal string) []string {
	pod, origin := m.Spec.From.Pod, m.Status.Pod.Node
	steps := []string{fmt.Sprintf("start a replacement for %s on %s, and wait until it is available", pod, m.Spec.To.Node)}
	if budgetRefusal != "" {
		steps = append(steps, "wait, unless the replacement makes up for this: "+budgetRefusal)
	}
	if o := m.Status.Pod.Owner; o != nil {
		return append(steps, fmt.Sprintf("hand the replacement to %s %s, which removes %s from %s", o.Kind, o.Name, pod, origin))
	}
	return append(steps, fmt.Sprintf("evict %s from %s", pod, origin))
}

func (surge) leftovers(m *v1.Migration) string {
	return fmt.Sprintf("pod %s beside %s", m.Status.Pod.Replacement, m.Spec.From.Pod)
}
