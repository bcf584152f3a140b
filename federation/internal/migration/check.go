package migration

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/internal/fleetapi"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// closedTo says why Shoal may not write to a namespace of a member.
func closedTo(cluster *v1.MemberCluster, namespace string) *failure {
	switch {
	case !fleetapi.AllowsNamespace(cluster, namespace):
		return failf(reasonNotAllowed, "%s does not allow the namespace %s; add it with 'shoal join'", cluster.Name, namespace)
	case cluster.Spec.Suspend:
		return failf(reasonNotAllowed, "%s is suspended, so Shoal writes nothing to it", cluster.Name)
	case slices.ContainsFunc(cluster.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintFenced }):
		return failf(reasonNotAllowed, "%s is fenced, so no pod may start there", cluster.Name)
	}
	return nil
}

func handsOff(w v1.Workload) *failure {
	switch {
	case w.WorkloadSpec().Suspend:
		return failf(reasonNotAllowed, "%s %s is suspended; set its spec.suspend to false first", w.WorkloadKind(), w.GetName())
	case w.WorkloadStatus().Frozen != nil:
		return failf(reasonNotAllowed, "%s %s is frozen: %s", w.WorkloadKind(), w.GetName(), w.WorkloadStatus().Frozen.Message)
	}
	return nil
}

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
		return nil, judge(err, m)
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
			return nil, judge(err, m)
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
	c.move.Workload = &v1.WorkloadRef{Kind: "Fleet" + kind, Name: name}
	c.subject = subjectOf(*c.move.Workload)
	w, err := getWorkload(ctx, host, m.Namespace, *c.move.Workload)
	switch {
	case err != nil:
		return nil, err
	case w != nil && handsOff(w) != nil:
		return nil, handsOff(w)
	case w == nil || !fleetapi.LineageOf(w).Owns(c.owner.copy.HostUID, c.owner.copy.HostGeneration):
		return nil, failf(reasonNotAllowed, "pod %s belongs to a copy that no workload on this host owns; see 'shoal adopt'", pod.Name)
	}
	return c, nil
}

func immovable(pod *corev1.Pod) *failure {
	ref := metav1.GetControllerOf(pod)
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case static:
		return failf(reasonNotMovable, "%s is a static pod, which belongs to its node; move its manifest instead", pod.Name)
	case ref != nil && ref.Kind == "DaemonSet":
		return failf(reasonNotMovable, "pod %s belongs to DaemonSet %s, and so to its node", pod.Name, ref.Name)
	case ref != nil && !slices.Contains([]string{"apps/v1/" + member.ReplicaSet, "apps/v1/" + member.StatefulSet, "v1/" + replicationController},
		ref.APIVersion+"/"+ref.Kind):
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

// check finds what would keep the move from succeeding, and changes nothing in the member. It completes m.Status.Pod.
func (s site) check(ctx context.Context, m *v1.Migration, c *candidate) (decision, error) {
	target, method := m.Spec.To.Node, methodOf(m)
	if c.pod.Spec.NodeName == target {
		return do().end(moved, "pod %s already runs on %s", c.pod.Name, target), nil
	}
	switch method {
	case bySurging:
		m.Status.Pod.Replacement = surgeName(m, c.pod)
	case byRecreating:
		m.Status.Pod.Replacement = c.pod.Name
	}
	node, err := s.node(ctx, target)
	if err == nil && node.Node == nil {
		err = failf(reasonNotFound, "there is no node %s in %s", target, m.Spec.From.Cluster)
	}
	if err == nil && method == bySurging {
		err = s.checkRunsTwice(ctx, c.pod)
	} else if err == nil {
		err = s.checkStops(ctx, c)
	}
	var replacement *corev1.Pod
	if err == nil {
		replacement, err = s.admit(ctx, m, c)
	}
	if err != nil {
		return decision{}, judge(err, m)
	}
	if why := node.whyUnfit(replacement); why != "" {
		return decision{}, failf(reasonNodeUnfit, "node %s %s", target, why)
	}
	return do().as(stepChecked, "node %s can take pod %s from %s", target, c.pod.Name, c.pod.Spec.NodeName), nil
}

func (s site) checkRunsTwice(ctx context.Context, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := s.CoreV1().PersistentVolumeClaims(s.namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if modes := claim.Spec.AccessModes; !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany) {
			return failf(reasonNotMovable, "pod %s mounts the claim %s, which only one node can use at a time; use the strategy StopFirst",
				pod.Name, claim.Name)
		}
	}
	return nil
}

func (s site) checkStops(ctx context.Context, c *candidate) error {
	if o := c.owner; o != nil && o.otherController != "" {
		return failf(reasonNotMovable, "%s %s belongs to %s, which would start another pod at once; use the strategy StartFirst",
			o.Kind, o.Name, o.otherController)
	}
	origin, err := s.CoreV1().Nodes().Get(ctx, c.pod.Spec.NodeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !nodeReady(origin) {
		return failf(reasonNotMovable, "node %s is not Ready, so it cannot confirm that pod %s has stopped", c.pod.Spec.NodeName, c.pod.Name)
	}
	return err
}

// admit returns the replacement as the member would take it, with its defaults, where the member can say.
func (s site) admit(ctx context.Context, m *v1.Migration, c *candidate) (*corev1.Pod, error) {
	method := methodOf(m)
	pod := likeness(c.pod, c.owner)
	if method == bySurging {
		pod = surgePod(m, c.pod, c.owner)
	} else {
		aim(pod, m)
	}
	if method == byGating {
		return pod, nil // Its owner makes it.
	}
	admitted, err := s.CoreV1().Pods(s.namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if method == byRecreating && (apierrors.IsAlreadyExists(err) || overQuota(err)) {
		return pod, nil // The original gives up its name and its quota first.
	}
	return admitted, err
}
