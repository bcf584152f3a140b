package migration

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// closedTo says why Shoal may not write to a namespace of a member.
func closedTo(cluster *v1.MemberCluster, namespace string) *failure {
	switch {
	case !kinds.AllowsNamespace(cluster, namespace):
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
	if err := s.checkTarget(ctx, m, c); err != nil {
		return decision{}, failIfRefused(err, m)
	}
	return do().as(stepChecked, "node %s can take pod %s from %s", target, c.pod.Name, c.pod.Spec.NodeName), nil
}

// checkTarget tries the replacement out on the member, and then on the node.
func (s site) checkTarget(ctx context.Context, m *v1.Migration, c *candidate) error {
	target := m.Spec.To.Node
	node, err := s.node(ctx, target)
	if err != nil {
		return err
	}
	if node.Node == nil {
		return failf(reasonNotFound, "there is no node %s in %s", target, m.Spec.From.Cluster)
	}
	if methodOf(m) == bySurging {
		err = s.checkRunsTwice(ctx, c.pod)
	} else {
		err = s.checkStops(ctx, c)
	}
	if err != nil {
		return err
	}
	replacement, err := s.admit(ctx, m, c)
	if err != nil {
		return err
	}
	if why := node.whyUnfit(replacement); why != "" {
		return failf(reasonNodeUnfit, "node %s %s", target, why)
	}
	return nil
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

func getMember(ctx context.Context, host client.Reader, name string) (*v1.MemberCluster, error) {
	cluster := &v1.MemberCluster{}
	err := host.Get(ctx, client.ObjectKey{Name: name}, cluster)
	if apierrors.IsNotFound(err) {
		return nil, failf(reasonNotFound, "there is no member %s; 'shoal status' lists them", name)
	}
	return cluster, err
}
