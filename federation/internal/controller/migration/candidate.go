package migration

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// candidate is a pod that Shoal may move.
type candidate struct {
	pod     *corev1.Pod
	owner   *owner
	move    v1.PodMove
	subject string
}

// identify finds the pod and whose it is.
func (s site) identify(ctx context.Context, host client.Reader, m *v1.Migration, cluster *v1.MemberCluster) (*candidate, error) {
	pod, err := s.pod(ctx, m.Spec.From.Pod)
	if err != nil {
		return nil, failIfRefused(err, m)
	}
	if pod == nil {
		return nil, failf(reasonNotFound, "there is no pod %s in namespace %s of %s", m.Spec.From.Pod, m.Namespace, cluster.Name)
	}
	if f := immovable(pod); f != nil {
		return nil, f
	}
	c := &candidate{pod: pod, subject: fmt.Sprintf("Pod/%s in %s", pod.Name, cluster.Name),
		move: v1.PodMove{UID: pod.UID, Node: pod.Spec.NodeName, DeletionCost: pod.Annotations[corev1.PodDeletionCost]}}
	if ref := metav1.GetControllerOf(pod); ref != nil {
		if c.owner, err = s.owner(ctx, v1.PodOwner{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}); err != nil {
			return nil, failIfRefused(err, m)
		}
		if c.owner == nil {
			return nil, failf(reasonNotMovable, "the %s %s of pod %s is being deleted", ref.Kind, ref.Name, pod.Name)
		}
		c.move.Owner = &c.owner.PodOwner
		kind, name := c.owner.top()
		c.subject = fmt.Sprintf("%s/%s in %s", kind, name, cluster.Name)
	}
	if c.owner == nil || c.owner.copy == nil || !c.owner.copy.Managed {
		if !cluster.Spec.AllowForeignPodMoves {
			return nil, failf(reasonNotAllowed, "pod %s is not Shoal's; to move it, set spec.allowForeignPodMoves on the MemberCluster %s",
				pod.Name, cluster.Name)
		}
		return c, nil
	}

	kind, name := c.owner.top()
	c.move.Workload = &v1.WorkloadRef{Kind: kinds.OfNative(kind).Name, Name: name}
	c.subject = subjectOf(*c.move.Workload)
	w, err := reader.GetWorkload(ctx, host, m.Namespace, *c.move.Workload)
	switch {
	case err != nil:
		return nil, err
	case w != nil && handsOff(w) != nil:
		return nil, handsOff(w)
	case w == nil || !ownership.LineageOf(w).Owns(c.owner.copy.HostUID, c.owner.copy.HostGeneration):
		return nil, failf(reasonNotAllowed, "pod %s belongs to a copy that no workload on this host owns; see 'shoal adopt'", pod.Name)
	}
	return c, nil
}

// knownOwners are the controllers from under which a pod can be moved.
var knownOwners = []string{"apps/v1/" + kinds.ReplicaSet, "apps/v1/" + kinds.StatefulSet, "v1/" + replicationController}

func immovable(pod *corev1.Pod) *failure {
	ref := metav1.GetControllerOf(pod)
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case static:
		return failf(reasonNotMovable, "%s is a static pod, which belongs to its node; move its manifest instead", pod.Name)
	case ref != nil && ref.Kind == "DaemonSet":
		return failf(reasonNotMovable, "pod %s belongs to DaemonSet %s, and so to its node", pod.Name, ref.Name)
	case ref != nil && !slices.Contains(knownOwners, ref.APIVersion+"/"+ref.Kind):
		return failf(reasonNotMovable, "pod %s belongs to %s %s; only bare pods, and those of Deployments, ReplicaSets, "+
			"ReplicationControllers and StatefulSets, can be moved", pod.Name, ref.Kind, ref.Name)
	case pod.Labels[v1.LabelStandbyFor] != "":
		return failf(reasonNotMovable, "pod %s only holds room for a standby; delete it instead", pod.Name)
	case pod.DeletionTimestamp != nil:
		return failf(reasonNotMovable, "pod %s is being deleted", pod.Name)
	case ended(pod):
		return failf(reasonNotMovable, "pod %s has ended", pod.Name)
	case pod.Spec.NodeName == "":
		return failf(reasonNotMovable, "pod %s is on no node yet", pod.Name)
	}
	return nil
}
