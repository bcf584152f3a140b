package migration

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const replicationController = "ReplicationController"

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
		return kinds.Deployment, o.Deployment
	}
	return o.Kind, o.Name
}

// owner returns nil also for one that is being deleted, or is another of the same name.
func (s site) owner(ctx context.Context, ref v1.PodOwner) (*owner, error) {
	o := &owner{PodOwner: v1.PodOwner{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}}
	var object metav1.Object
	var observed int64
	switch ref.Kind {
	case kinds.ReplicaSet:
		set, err := s.AppsV1().ReplicaSets(s.namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.copy = set, set.Status.ObservedGeneration, cluster.Summarize(kinds.OfNative(ref.Kind), set)
		o.replicas, o.minReadySeconds, o.selector, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, set.Spec.Selector, set.Spec.Template
	case kinds.StatefulSet:
		set, err := s.AppsV1().StatefulSets(s.namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.copy = set, set.Status.ObservedGeneration, cluster.Summarize(kinds.OfNative(ref.Kind), set)
		o.replicas, o.minReadySeconds, o.selector, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, set.Spec.Selector, set.Spec.Template
		o.first = ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	default:
		set, err := s.CoreV1().ReplicationControllers(s.namespace).Get(ctx, ref.Name, metav1.GetOptions{})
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
	case above == nil || ref.Kind == kinds.StatefulSet:
	case above.Kind != kinds.Deployment || above.APIVersion != appsv1.SchemeGroupVersion.String():
		o.otherController = above.Kind + " " + above.Name
	default:
		d, err := s.AppsV1().Deployments(s.namespace).Get(ctx, above.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		o.Deployment, o.Paused, o.copy = d.Name, d.Spec.Paused, cluster.Summarize(kinds.OfNative(kinds.Deployment), d)
		o.observed = o.observed && o.copy.Observed
		o.rolling = d.Status.UpdatedReplicas < d.Status.Replicas
	}
	return o, nil
}
