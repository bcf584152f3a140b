package podmove

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	resourceVersion        string
	replicas, firstOrdinal int32
	minReadySeconds        int32
	selector               *metav1.LabelSelector
	template               corev1.PodTemplateSpec
	// observed is true when its controller, and its Deployment's, have seen the latest spec.
	observed   bool
	rollingOut bool
	// otherController names what controls a ReplicaSet, unless that is a Deployment.
	otherController string
	// copy summarizes the top-level owner, if that is of a kind that a workload's copy can have.
	copy *protocol.Object
}

func (o *owner) topLevel() (kind, name string) {
	if o.Deployment != "" {
		return kinds.Deployment, o.Deployment
	}
	return o.Kind, o.Name
}

// getOwner also returns nil if the owner is being deleted, or if a later object has its name.
func (c memberClient) getOwner(ctx context.Context, ref v1.PodOwner) (*owner, error) {
	o := &owner{PodOwner: v1.PodOwner{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}}
	var object metav1.Object
	var observed int64
	switch ref.Kind {
	case kinds.ReplicaSet:
		set, err := c.AppsV1().ReplicaSets(c.namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.copy = set, set.Status.ObservedGeneration, cluster.Summarize(kinds.OfNative(ref.Kind), set)
		o.replicas, o.minReadySeconds, o.selector, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, set.Spec.Selector, set.Spec.Template
	case kinds.StatefulSet:
		set, err := c.AppsV1().StatefulSets(c.namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.copy = set, set.Status.ObservedGeneration, cluster.Summarize(kinds.OfNative(ref.Kind), set)
		o.replicas, o.minReadySeconds, o.selector, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, set.Spec.Selector, set.Spec.Template
		o.firstOrdinal = o.copy.FirstOrdinal
	case replicationController:
		set, err := c.CoreV1().ReplicationControllers(c.namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object, observed, o.selector = set, set.Status.ObservedGeneration, &metav1.LabelSelector{MatchLabels: set.Spec.Selector}
		o.replicas, o.minReadySeconds, o.template = *set.Spec.Replicas, set.Spec.MinReadySeconds, *set.Spec.Template
	default:
		return nil, fmt.Errorf("the pods of a %s cannot be moved", ref.Kind)
	}
	if object.GetUID() != ref.UID || object.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	o.resourceVersion, o.observed = object.GetResourceVersion(), observed >= object.GetGeneration()

	switch above := metav1.GetControllerOf(object); {
	case above == nil || ref.Kind == kinds.StatefulSet:
	case above.Kind != kinds.Deployment || above.APIVersion != appsv1.SchemeGroupVersion.String():
		o.otherController = above.Kind + " " + above.Name
	default:
		d, err := c.AppsV1().Deployments(c.namespace).Get(ctx, above.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		o.Deployment, o.Paused, o.copy = d.Name, d.Spec.Paused, cluster.Summarize(kinds.OfNative(kinds.Deployment), d)
		o.observed = o.observed && o.copy.Observed
		o.rollingOut = d.Status.UpdatedReplicas < d.Status.Replicas
	}
	return o, nil
}
