package migration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const replicationController = "ReplicationController"

// site is one namespace of one member. It caches nothing, and its getters return nil for what does not exist.
type site struct {
	kubernetes.Interface
	namespace string
}

// owner is the controller of a pod.
type owner struct {
	v1.PodOwner
	version         string
	replicas, first int32
	minReadySeconds int32
	selector        *metav1.LabelSelector
	template        corev1.PodTemplateSpec
	// observed is true when its controller, and its Deployment's, have seen the latest spec.
	observed bool
	rolling  bool
	// otherController names what controls a ReplicaSet, if that is no Deployment.
	otherController string
	// copy is the topmost object, if it is of a kind that Shoal makes.
	copy *protocol.Object
}

func (o *owner) top() (kind, name string) {
	if o.Deployment != "" {
		return member.Deployment, o.Deployment
	}
	return o.Kind, o.Name
}

// snapshot is what a decision on a pod's move rests on.
type snapshot struct {
	// original is nil once it has gone. Where the replacement has the same name, that is whichever pod bears it.
	original, replacement *corev1.Pod
	owner                 *owner
	// siblings are all the owner's pods, as of one moment.
	siblings []corev1.Pod
	// budget is why the original may not go now. It is read only when that is due.
	budget string
	// saved is the original as it was stored before it stopped.
	saved *corev1.Pod
	// origin is read only for putting things back.
	origin       node
	uninstalling bool
}

func (s site) read(ctx context.Context, m *v1.Migration) (*snapshot, error) {
	move, method, seen := m.Status.Pod, methodOf(m), &snapshot{}
	var err error
	if move.Owner != nil {
		if seen.owner, err = s.owner(ctx, *move.Owner); err != nil {
			return nil, err
		}
	}
	if seen.owner != nil && method != byRecreating {
		if seen.siblings, err = s.pods(ctx, seen.owner.selector); err != nil {
			return nil, err
		}
		seen.siblings = slices.DeleteFunc(seen.siblings, func(pod corev1.Pod) bool { return !controlledBy(&pod, move.Owner.UID) })
	}
	if seen.original, err = s.pod(ctx, m.Spec.From.Pod); err != nil {
		return nil, err
	}
	if method == byRecreating {
		seen.replacement = seen.original
		seen.saved, err = s.saved(ctx, m)
	} else if move.Replacement != "" {
		seen.replacement, err = s.pod(ctx, move.Replacement)
	}
	if seen.original != nil && seen.original.UID != move.UID {
		seen.original = nil
	}
	switch {
	case err != nil:
	case m.Status.Failure != nil && method != bySurging:
		seen.origin, err = s.node(ctx, move.Node)
	case m.Status.Failure != nil, !active(seen.original):
	case method != bySurging:
		seen.budget, err = s.evictionRefusal(ctx, seen.original)
	case !hasStep(m, stepAvailable) || !marked(seen.replacement):
	case metav1.GetControllerOf(seen.replacement) != nil:
		seen.budget, err = s.budgetShortfall(ctx, seen.original)
	default:
		seen.budget, err = s.evictionRefusal(ctx, seen.original)
	}
	return seen, err
}

func (s site) pod(ctx context.Context, name string) (*corev1.Pod, error) {
	pod, err := s.CoreV1().Pods(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

func (s site) pods(ctx context.Context, selector *metav1.LabelSelector) ([]corev1.Pod, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, err
	}
	list, err := s.CoreV1().Pods(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: parsed.String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (s site) node(ctx context.Context, name string) (node, error) {
	object, err := s.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return node{}, client.IgnoreNotFound(err)
	}
	list, err := s.CoreV1().Pods("").List(ctx, metav1.ListOptions{
		FieldSelector: "status.phase!=Succeeded,status.phase!=Failed,spec.nodeName=" + name})
	if err != nil {
		return node{}, err
	}
	return node{object, list.Items}, nil
}

func (s site) saved(ctx context.Context, m *v1.Migration) (*corev1.Pod, error) {
	secret, err := s.CoreV1().Secrets(s.namespace).Get(ctx, stashName(m), metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	pod := &corev1.Pod{}
	if json.Unmarshal(secret.Data[stashKey], pod) != nil {
		return nil, fmt.Errorf("the Secret %s no longer holds a pod", secret.Name)
	}
	return pod, nil
}

// owner returns nil also for one that is being deleted, or is another of the same name.
func (s site) owner(ctx context.Context, ref v1.PodOwner) (*owner, error) {
	o, get := &owner{PodOwner: v1.PodOwner{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}}, metav1.GetOptions{}
	var object metav1.Object
	var observed int64
	switch ref.Kind {
	case member.ReplicaSet:
		set, err := s.AppsV1().ReplicaSets(s.namespace).Get(ctx, ref.Name, get)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.copy = set, set.Status.ObservedGeneration, member.Digest(set)
		o.replicas, o.minReadySeconds, o.selector, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, set.Spec.Selector, set.Spec.Template
	case member.StatefulSet:
		set, err := s.AppsV1().StatefulSets(s.namespace).Get(ctx, ref.Name, get)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.copy = set, set.Status.ObservedGeneration, member.Digest(set)
		o.replicas, o.minReadySeconds, o.selector, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, set.Spec.Selector, set.Spec.Template
		o.first = ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	default:
		set, err := s.CoreV1().ReplicationControllers(s.namespace).Get(ctx, ref.Name, get)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.selector = set, set.Status.ObservedGeneration, &metav1.LabelSelector{MatchLabels: set.Spec.Selector}
		o.replicas, o.minReadySeconds, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, *set.Spec.Template
	}
	if object.GetUID() != ref.UID || object.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	o.version, o.observed = object.GetResourceVersion(), observed >= object.GetGeneration()

	switch above := metav1.GetControllerOf(object); {
	case above == nil || ref.Kind == member.StatefulSet:
	case above.Kind != member.Deployment || above.APIVersion != appsv1.SchemeGroupVersion.String():
		o.otherController = above.Kind + " " + above.Name
	default:
		d, err := s.AppsV1().Deployments(s.namespace).Get(ctx, above.Name, get)
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		o.Deployment, o.Paused, o.copy = d.Name, d.Spec.Paused, member.Digest(d)
		o.observed, o.rolling = o.observed && o.copy.Observed, d.Status.UpdatedReplicas < d.Status.Replicas
	}
	return o, nil
}
