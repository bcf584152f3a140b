package dependency

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
)

// Orphan leaves to a reachable member everything that a workload's copy uses there. An object that other workloads
// need stays marked until they no longer do. Call Orphan before the copy is unmarked, because the marked copy keeps
// the garbage collector away meanwhile.
func (c *Controller) Orphan(ctx context.Context, view cluster.View, namespace string, key capacity.WorkloadKey) error {
	c.mu.Lock()
	w := c.workerFor(view.Name)
	m := w.declared(key)
	used := sets.New[ref]()
	if m != nil {
		m.write = false // Otherwise the workload might adopt again what is unmarked here.
		for _, n := range m.needs {
			used.Insert(n.ref)
		}
	}
	c.mu.Unlock()

	s, err := w.newScope(view)
	if err == nil && !s.isHost() {
		err = s.orphanAll(ctx, namespace, key, used, m != nil)
	}
	if err != nil {
		return fmt.Errorf("leaving the dependencies to %s: %w", view.Name, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if m != nil && w.declared(key) == m {
		m.removeNeeds()
		m.members = slices.DeleteFunc(m.members, func(other *memberDeclaration) bool { return other == m })
	}
	return nil
}

func (s scope) orphanAll(ctx context.Context, namespace string, workload capacity.WorkloadKey, used sets.Set[ref], declared bool) error {
	if err := s.addUsedByCopy(ctx, workload, used); err != nil {
		return err
	}
	granted, err := s.controller.host.resources(ctx)
	if err != nil {
		return err
	}
	othersKnown := s.allDeclared(namespace, workload)
	for kind, resource := range granted {
		var objects []*metav1.PartialObjectMetadata
		err := s.eachMarked(ctx, resource, namespace, func(object *metav1.PartialObjectMetadata) {
			// A copy does not show what its workload included. Without a declaration, it may be any included object.
			if used.Has(ref{kind, object.Name}) || !declared && stateOf(object).included {
				objects = append(objects, object)
			}
		})
		_, isBuiltIn := builtIn[kind]
		if err != nil && (isBuiltIn || !isUnlistable(err)) {
			return err
		}
		for _, object := range objects {
			key := objectKey{namespace, ref{kind, object.Name}}
			if err := s.orphan(ctx, resource, key, object, othersKnown && !s.neededByOthers(key, workload)); err != nil {
				return fmt.Errorf("%s: %s", key.ref, explain(key.ref, err))
			}
		}
	}
	return nil
}

func (s scope) neededByOthers(key objectKey, workload capacity.WorkloadKey) bool {
	s.controller.mu.Lock()
	defer s.controller.mu.Unlock()
	e := s.entry(key)
	return e != nil && (len(e.needs) > 1 || e.needs[workload] == nil)
}

// orphan unmarks an object that no other workload needs. It leaves any other to the garbage collector to unmark later.
func (s scope) orphan(ctx context.Context, resource schema.GroupVersionResource, key objectKey, object *metav1.PartialObjectMetadata, unshared bool) error {
	if unshared {
		return s.unmark(ctx, resource, key, object.ResourceVersion)
	}
	s.cacheFor(key.namespace, key.kind, resource) // The garbage collector sees only what is in a cache.
	if stateOf(object).orphaned {
		return nil
	}
	return s.markOrphaned(ctx, resource, key, object.ResourceVersion)
}

// addUsedByCopy adds the objects that a copy uses according to the member itself.
func (s scope) addUsedByCopy(ctx context.Context, workload capacity.WorkloadKey, used sets.Set[ref]) error {
	kube, kind := s.view.Connection.Kube, kinds.OfNative(workload.Kind)
	native := kind.NewNative()
	get := kube.AppsV1().RESTClient().Get().Namespace(workload.Namespace).Resource(kind.NativeResource().Resource).Name(workload.Name)
	if err := get.Do(ctx).Into(native); err != nil {
		return client.IgnoreNotFound(err)
	}
	pods := podspec.PodsOf(native, kind.Template(native))
	for _, r := range pods.References {
		used.Insert(ref{r.GroupKind, r.Name})
	}
	// Some pods may be of an older revision than the template.
	usedByPods, err := s.podReferences(ctx, workload.Namespace, metav1.FormatLabelSelector(kind.Selector(native)))
	if err != nil {
		return err
	}
	used.Insert(usedByPods.UnsortedList()...)

	for _, r := range used.UnsortedList() {
		if r.kind != accountKind {
			continue
		}
		account, err := kube.CoreV1().ServiceAccounts(workload.Namespace).Get(ctx, r.name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		for _, secret := range account.ImagePullSecrets {
			used.Insert(ref{secretKind, secret.Name})
		}
	}
	return eachItem(ctx, kube.CoreV1().Services(workload.Namespace).List, onlyMarked, func(service *corev1.Service) {
		if podspec.NewServiceSelector(service.Spec.Selector).Selects(pods.Labels) {
			used.Insert(ref{serviceKind, service.Name})
		}
	})
}
