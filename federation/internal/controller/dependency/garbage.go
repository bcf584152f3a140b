package dependency

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
)

const (
	// gracePeriod is how long an unneeded object stays. It covers the gaps within one `kubectl apply` or `delete`.
	gracePeriod = 5 * time.Second
	// allNamespaces is the key that makes the garbage collector look for the namespaces that have marked objects.
	allNamespaces = metav1.NamespaceAll
)

// garbage is a marked object whose grace period has ended.
type garbage struct {
	key      objectKey
	index    *kindIndex
	cache    *metadataCache
	resource schema.GroupVersionResource
}

// collectGarbage removes the objects in a namespace that neither a workload nor a pod needs.
func (s scope) collectGarbage(ctx context.Context, namespace string) (done bool) {
	if namespace == allNamespaces {
		return s.isHost() || s.findMarkedObjects(ctx)
	}
	unneeded := s.findGarbage(namespace)
	if len(unneeded) == 0 || !s.mayWrite(namespace) {
		return true
	}
	if !s.allDeclared(namespace, capacity.WorkloadKey{}) {
		return false
	}
	usedByPods, err := s.podReferences(ctx, namespace, "")
	if err != nil {
		return false
	}
	done = true
	for _, g := range unneeded {
		removed, err := s.remove(ctx, g, usedByPods.Has(g.key.ref))
		if _, answered := statusOf(err); answered && !apierrors.IsConflict(err) {
			klog.FromContext(ctx).Info("Cannot remove a dependency", "namespace", namespace, "object", g.key.String(), "cause", explain(g.key.ref, err))
		}
		done = done && removed
	}
	return done
}

// findMarkedObjects starts a cache wherever this host has marked an object, because the workload that needed it may be
// long gone. Each cache then enqueues its namespace.
func (s scope) findMarkedObjects(ctx context.Context) (done bool) {
	granted, err := s.controller.host.resources(ctx)
	if err != nil {
		return false
	}
	// An account that was joined without a pattern can list only namespace by namespace.
	allowed := s.view.Cluster.Spec.AllowedNamespaces
	literal := slices.DeleteFunc(slices.Clone(allowed), func(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) })
	done = true
	for kind, resource := range granted {
		list := func(namespace string) (forbidden bool) {
			err := s.eachMarked(ctx, resource, namespace, func(object *metav1.PartialObjectMetadata) {
				if kinds.AllowsNamespace(s.view.Cluster, object.Namespace) && s.removable(kind, stateOf(object)) {
					s.cacheFor(object.Namespace, kind, resource)
				}
			})
			done = done && (err == nil || isUnlistable(err))
			return apierrors.IsForbidden(err)
		}
		if len(literal) == len(allowed) || list(metav1.NamespaceAll) {
			for _, namespace := range literal {
				list(namespace)
			}
		}
	}
	return done
}

// removable is true of an object that is deleted or unmarked once nothing needs it.
func (s scope) removable(kind schema.GroupKind, found objectState) bool {
	return decideRemoval(kind, found, s.controller.host.id, false) != actionKeep
}

// findGarbage also stops the caches in the namespace that are no longer of use.
func (s scope) findGarbage(namespace string) (found []garbage) {
	s.controller.mu.Lock()
	defer s.controller.mu.Unlock()
	for kind, index := range s.index[namespace] {
		var names []string
		listed, following := false, index.cache != nil && index.cache.connection == s.view.Connection
		if following {
			names, listed = index.cache.find(func(object objectState) bool { return s.removable(kind, object) })
		}
		unneededSince := map[string]time.Time{}
		for _, name := range names {
			if index.entries[name] != nil {
				continue
			}
			unneededSince[name] = util.Earliest(index.unneededSince[name], time.Now())
			if wait := gracePeriod - time.Since(unneededSince[name]); wait > 0 {
				s.garbage.queue.AddAfter(namespace, wait)
			} else {
				found = append(found, garbage{objectKey{namespace, ref{kind, name}}, index, index.cache, index.resource})
			}
		}
		// An object whose write was in flight when its last need ended may not be in the cache yet.
		recentlyNeeded := false
		for _, since := range index.unneededSince {
			recentlyNeeded = recentlyNeeded || time.Since(since) < gracePeriod
		}
		index.unneededSince = unneededSince
		if recentlyNeeded {
			s.garbage.queue.AddAfter(namespace, gracePeriod)
		} else if len(index.entries) == 0 && len(names) == 0 && (listed || !following || index.cache.failed()) {
			index.stopCache()
			delete(s.index[namespace], kind)
		}
	}
	if len(s.index[namespace]) == 0 {
		delete(s.index, namespace)
	}
	return found
}

// allDeclared is true if the needs of every copy in the namespace are known, except for one, and Shoal may write for
// all of them. A copy that belongs to another host, or whose workload is frozen or gone, may need anything.
func (s scope) allDeclared(namespace string, except capacity.WorkloadKey) bool {
	copies := s.view.Objects.Select(func(key capacity.WorkloadKey, o *protocol.Object) bool {
		return key.Namespace == namespace && key != except && o.Managed && !o.Placeholders
	})
	s.controller.mu.Lock()
	defer s.controller.mu.Unlock()
	for key, c := range copies {
		if m := s.declared(key); m == nil || !m.writesOn(s.view.Connection) || !m.knowsNeedsOf(c.Revision) {
			return false
		}
	}
	return true
}

func (s scope) remove(ctx context.Context, g garbage, usedByPod bool) (done bool, err error) {
	hostID := s.controller.host.id
	if cached, _ := g.cache.get(g.key.name); decideRemoval(g.key.kind, cached, hostID, usedByPod) == actionRefuse {
		return false, nil
	}
	if !s.beginRemoval(g) {
		return true, nil
	}
	defer s.endRemoval(g)

	found, version, err := s.getLive(ctx, g.resource, g.key)
	if err != nil || !s.mayWrite(g.key.namespace) {
		return err == nil, err
	}
	switch decideRemoval(g.key.kind, found, hostID, usedByPod) {
	case actionRefuse:
		return false, nil
	case actionUnmark:
		err = s.unmark(ctx, g.resource, g.key, version)
	case actionDelete:
		if err = s.delete(ctx, g.resource, g.key, found.uid, version); err == nil {
			g.cache.assumeDeleted(g.key.name, found.uid)
			klog.FromContext(ctx).Info("Deleted a dependency that nothing needs", "namespace", g.key.namespace, "object", g.key.String())
		}
	}
	return err == nil, err
}

// beginRemoval is false if a workload needs the object again. Otherwise the object is not reconciled until endRemoval,
// so that a new need does not find it present just before it goes.
func (s scope) beginRemoval(g garbage) bool {
	s.controller.mu.Lock()
	defer s.controller.mu.Unlock()
	_, unneeded := g.index.unneededSince[g.key.name]
	if unneeded {
		g.index.removing = g.key.name
	}
	return unneeded
}

func (s scope) endRemoval(g garbage) {
	s.controller.mu.Lock()
	defer s.controller.mu.Unlock()
	g.index.removing = ""
}
