package podmove

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/controller/migration/move"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// candidate is a pod that Shoal may move.
type candidate struct {
	pod     *corev1.Pod
	owner   *owner
	status  v1.PodMove
	subject string
}

// findCandidate reads the pod and its owners, and checks that Shoal may move it.
func (c memberClient) findCandidate(ctx context.Context, host client.Reader, m *v1.Migration, member *v1.MemberCluster) (*candidate, error) {
	pod, err := c.getPod(ctx, m.Spec.From.Pod)
	if err != nil {
		return nil, failIfRefused(err, m)
	}
	if pod == nil {
		return nil, move.Failuref(move.ReasonNotFound, "there is no pod %s in namespace %s of %s", m.Spec.From.Pod, m.Namespace, member.Name)
	}
	if err := checkMovable(pod); err != nil {
		return nil, err
	}
	found := &candidate{pod: pod, subject: fmt.Sprintf("Pod/%s in %s", pod.Name, member.Name),
		status: v1.PodMove{UID: pod.UID, Node: pod.Spec.NodeName, DeletionCost: pod.Annotations[corev1.PodDeletionCost]}}
	if ref := metav1.GetControllerOf(pod); ref != nil {
		if found.owner, err = c.getOwner(ctx, v1.PodOwner{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}); err != nil {
			return nil, failIfRefused(err, m)
		}
		if found.owner == nil {
			return nil, move.Failuref(move.ReasonNotMovable, "the %s %s of pod %s is being deleted", ref.Kind, ref.Name, pod.Name)
		}
		found.status.Owner = &found.owner.PodOwner
		kind, name := found.owner.topLevel()
		found.subject = fmt.Sprintf("%s/%s in %s", kind, name, member.Name)
	}
	if found.owner == nil || found.owner.copy == nil || !found.owner.copy.Managed {
		if !member.Spec.AllowForeignPodMoves {
			return nil, move.Failuref(move.ReasonNotAllowed, "pod %s is not Shoal's; to move it, set spec.allowForeignPodMoves on the MemberCluster %s",
				pod.Name, member.Name)
		}
		return found, nil
	}

	kind, name := found.owner.topLevel()
	found.status.Workload = &v1.WorkloadRef{Kind: kinds.OfNative(kind).Name, Name: name}
	found.subject = move.Subject(*found.status.Workload)
	w, err := reader.GetWorkload(ctx, host, m.Namespace, *found.status.Workload)
	if err != nil {
		return nil, err
	}
	if err := move.CheckWorkload(w); err != nil {
		return nil, err
	}
	if w == nil || !ownership.LineageOf(w).Owns(found.owner.copy.HostUID, found.owner.copy.HostGeneration) {
		return nil, move.Failuref(move.ReasonNotAllowed, "pod %s belongs to a copy that no workload on this host owns; see 'shoal adopt'", pod.Name)
	}
	return found, nil
}

// knownOwners are the controllers whose pods can be moved.
var knownOwners = []string{"apps/v1/" + kinds.ReplicaSet, "apps/v1/" + kinds.StatefulSet, "v1/" + replicationController}

func checkMovable(pod *corev1.Pod) error {
	ref := metav1.GetControllerOf(pod)
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case static:
		return move.Failuref(move.ReasonNotMovable, "%s is a static pod, which belongs to its node; move its manifest instead", pod.Name)
	case ref != nil && ref.Kind == "DaemonSet":
		return move.Failuref(move.ReasonNotMovable, "pod %s belongs to DaemonSet %s, and so to its node", pod.Name, ref.Name)
	case ref != nil && !slices.Contains(knownOwners, ref.APIVersion+"/"+ref.Kind):
		return move.Failuref(move.ReasonNotMovable, "pod %s belongs to %s %s; only bare pods, and those of Deployments, ReplicaSets, "+
			"ReplicationControllers and StatefulSets, can be moved", pod.Name, ref.Kind, ref.Name)
	case pod.Labels[v1.LabelStandbyFor] != "":
		return move.Failuref(move.ReasonNotMovable, "pod %s only holds room for a standby; delete it instead", pod.Name)
	case pod.DeletionTimestamp != nil:
		return move.Failuref(move.ReasonNotMovable, "pod %s is being deleted", pod.Name)
	case isTerminal(pod):
		return move.Failuref(move.ReasonNotMovable, "pod %s has ended", pod.Name)
	case pod.Spec.NodeName == "":
		return move.Failuref(move.ReasonNotMovable, "pod %s is on no node yet", pod.Name)
	}
	return nil
}
