package dependency

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Orphan leaves to an answering member all that a workload's copy uses there. What other workloads need stays marked
// until they no longer do. Call it before the copy is unmarked: until then nothing is removed.
func (k *Keeper) Orphan(ctx context.Context, m cluster.View, namespace string, key capacity.WorkloadKey) error {
	k.mu.Lock()
	post := k.outpostOf(m.Name)
	r := k.declarations[namespace][key].find(post)
	used := sets.New[ref]()
	if r != nil {
		r.write = false // Or it might adopt again what is unmarked here.
		for _, n := range r.needs {
			used.Insert(n.ref)
		}
	}
	k.mu.Unlock()

	v, err := post.visit(m)
	if err == nil && !v.isHost() {
		err = v.orphan(ctx, key, used, r != nil)
	}
	if err != nil {
		return fmt.Errorf("leaving the dependencies to %s: %w", m.Name, err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if r != nil && k.declarations[namespace][key].find(post) == r {
		r.releaseNeeds()
		r.requests = slices.DeleteFunc(r.requests, func(other *request) bool { return other == r })
	}
	return nil
}

func (v visit) orphan(ctx context.Context, key capacity.WorkloadKey, used sets.Set[ref], declared bool) error {
	if err := v.addUses(ctx, key, used); err != nil {
		return err
	}
	kinds, err := v.keeper.host.all(ctx)
	if err != nil {
		return err
	}
	othersKnown := v.allDeclared(key.Namespace, key)
	for kind, resource := range kinds {
		var objects []*metav1.PartialObjectMetadata
		err := v.eachMarked(ctx, resource, key.Namespace, func(object *metav1.PartialObjectMetadata) {
			// A copy does not show what its workload included. Without a declaration, it may be any such object.
			if used.Has(ref{kind, object.Name}) || !declared && stateOf(object).included {
				objects = append(objects, object)
			}
		})
		_, usual := builtIn[kind]
		if err != nil && (usual || !outOfReach(err)) {
			return err
		}
		for _, object := range objects {
			if err := v.leave(ctx, key, kind, resource, object, othersKnown); err != nil {
				r := ref{kind, object.Name}
				return fmt.Errorf("%s: %s", r, explain(r, err))
			}
		}
	}
	return nil
}

func (v visit) leave(ctx context.Context, key capacity.WorkloadKey, kind schema.GroupKind, resource schema.GroupVersionResource,
	object *metav1.PartialObjectMetadata, othersKnown bool,
) error {
	at := address{key.Namespace, ref{kind, object.Name}}
	v.keeper.mu.Lock()
	it := v.item(at)
	shared := it != nil && (len(it.needs) > 1 || it.needs[key] == nil)
	v.keeper.mu.Unlock()
	if othersKnown && !shared {
		return v.unmark(ctx, resource, at, object.ResourceVersion)
	}
	v.shelf(at.namespace, kind, resource) // A sweep finishes the job.
	if stateOf(object).spared {
		return nil
	}
	return v.spare(ctx, resource, at, object.ResourceVersion)
}

// addUses adds what the member itself shows that a copy uses.
func (v visit) addUses(ctx context.Context, key capacity.WorkloadKey, used sets.Set[ref]) error {
	spec, err := v.specOf(ctx, key)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	labels := spec.Template.Labels
	if key.Kind == kinds.StatefulSet {
		labels = setLabels(key.Name, labels)
		used.Insert(ref{serviceKind, spec.ServiceName})
	}
	refFinder(func(r ref, _ bool) { used.Insert(r) }).pod(&spec.Template.Spec)
	ofPods, err := v.namedByPods(ctx, key.Namespace, metav1.FormatLabelSelector(spec.Selector)) // Some may be of an older revision.
	if err != nil {
		return err
	}
	used.Insert(ofPods.UnsortedList()...)

	core := v.view.Connection.Kube.CoreV1()
	for _, r := range used.UnsortedList() {
		if r.kind != accountKind {
			continue
		}
		account, err := core.ServiceAccounts(key.Namespace).Get(ctx, r.name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		for _, secret := range account.ImagePullSecrets {
			used.Insert(ref{secretKind, secret.Name})
		}
	}
	marked := metav1.ListOptions{LabelSelector: v1.LabelManaged + "=true"}
	return eachPage(ctx, core.Services(key.Namespace), marked, func(page *corev1.ServiceList) {
		for i := range page.Items {
			if service := &page.Items[i]; selectorOf(service.Spec.Selector).selects(labels) {
				used.Insert(ref{serviceKind, service.Name})
			}
		}
	})
}

// specOf returns a copy's selector, template and governing Service, in the one spec that has room for all three.
func (v visit) specOf(ctx context.Context, key capacity.WorkloadKey) (appsv1.StatefulSetSpec, error) {
	apps := v.view.Connection.Kube.AppsV1()
	switch key.Kind {
	case kinds.Deployment:
		c, err := apps.Deployments(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		return appsv1.StatefulSetSpec{Selector: c.Spec.Selector, Template: c.Spec.Template}, err
	case kinds.ReplicaSet:
		c, err := apps.ReplicaSets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		return appsv1.StatefulSetSpec{Selector: c.Spec.Selector, Template: c.Spec.Template}, err
	default:
		c, err := apps.StatefulSets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		return c.Spec, err
	}
}
