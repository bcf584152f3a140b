package dependency

import (
	"context"
	"maps"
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
	// grace is how long an object is unneeded before it goes. It bridges the gaps within one `kubectl apply` or `delete`.
	grace = 5 * time.Second
	// wholeMember is the chore of finding the namespaces to sweep.
	wholeMember = metav1.NamespaceAll
)

var nativeKinds = []string{kinds.Deployment, kinds.ReplicaSet, kinds.StatefulSet}

func (v visit) chore(ctx context.Context, namespace string) (done bool) {
	if namespace == wholeMember {
		return v.takeStock(ctx)
	}
	return v.sweep(ctx, namespace)
}

// takeStock opens a shelf wherever this host has left something, for the workload that needed it may be long gone.
func (v visit) takeStock(ctx context.Context) (done bool) {
	if v.isHost() {
		return true
	}
	granted, err := v.keeper.host.all(ctx)
	if err != nil {
		return false
	}
	// An account that was joined without a pattern can read only namespace by namespace.
	namespaces := v.view.Cluster.Spec.AllowedNamespaces
	names := slices.DeleteFunc(slices.Clone(namespaces), func(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) })
	done = true
	for kind, resource := range granted {
		list := func(namespace string) error {
			err := v.eachMarked(ctx, resource, namespace, func(object *metav1.PartialObjectMetadata) {
				if kinds.AllowsNamespace(v.view.Cluster, object.Namespace) && v.removable(kind, stateOf(object)) {
					v.shelf(object.Namespace, kind, resource)
				}
			})
			done = done && (err == nil || outOfReach(err))
			return err
		}
		if len(names) == len(namespaces) || apierrors.IsForbidden(list(metav1.NamespaceAll)) {
			for _, namespace := range names {
				_ = list(namespace) // It has told done.
			}
		}
	}
	return done
}

// removable is true of what is deleted or unmarked once nothing needs it.
func (v visit) removable(kind schema.GroupKind, found state) bool {
	return found.markedBy(v.keeper.host.id) && !found.deleting && (kind != claimKind || found.spared)
}

// leftover is a marked object that no workload has needed for a while.
type leftover struct {
	ref
	bay      *bay
	shelf    *shelf
	resource schema.GroupVersionResource
}

func (v visit) sweep(ctx context.Context, namespace string) (done bool) {
	leftovers := v.leftovers(namespace)
	if len(leftovers) == 0 || !v.mayWrite(namespace) {
		return true
	}
	if !v.allDeclared(namespace, capacity.WorkloadKey{}) {
		return false
	}
	inUse, err := v.namedByPods(ctx, namespace, "")
	if err != nil {
		return false
	}
	done = true
	for _, l := range leftovers {
		removed, err := v.remove(ctx, namespace, l, inUse.Has(l.ref))
		if _, answered := statusOf(err); answered && !apierrors.IsConflict(err) {
			klog.FromContext(ctx).Info("Cannot remove a dependency", "namespace", namespace, "object", l.String(), "cause", explain(l.ref, err))
		}
		done = done && removed
	}
	return done
}

// leftovers also closes the shelves that have nothing left to show.
func (v visit) leftovers(namespace string) (found []leftover) {
	v.keeper.mu.Lock()
	defer v.keeper.mu.Unlock()
	for kind, b := range v.bays[namespace] {
		var names []string
		listed := false
		if b.shelf != nil && v.connection == v.view.Connection {
			names, listed = b.shelf.find(func(s state) bool { return v.removable(kind, s) })
		}
		idle := map[string]time.Time{}
		for _, name := range names {
			if b.items[name] != nil {
				continue
			}
			idle[name] = util.Earliest(b.idle[name], time.Now())
			if wait := grace - time.Since(idle[name]); wait > 0 {
				v.chores.AddAfter(namespace, wait)
			} else {
				found = append(found, leftover{ref{kind, name}, b, b.shelf, b.resource})
			}
		}
		// An object whose write was under way when its need ended may not be on the shelf yet.
		recent := slices.ContainsFunc(slices.Collect(maps.Values(b.idle)), func(since time.Time) bool { return time.Since(since) < grace })
		if recent {
			v.chores.AddAfter(namespace, grace)
		}
		b.idle = idle
		if len(b.items) == 0 && len(names) == 0 && !recent && (listed || b.shelf == nil || b.shelf.failed()) {
			if b.shelf != nil {
				b.shelf.close()
			}
			delete(v.bays[namespace], kind)
		}
	}
	if len(v.bays[namespace]) == 0 {
		delete(v.bays, namespace)
	}
	return found
}

// allDeclared is true when it is known what each marked copy in the namespace needs, but for one, and none of them is
// to be left alone. A copy of another host's, or one whose workload is frozen or gone, may need anything.
func (v visit) allDeclared(namespace string, except capacity.WorkloadKey) bool {
	copies := v.view.Objects.Select(func(key capacity.WorkloadKey, o *protocol.Object) bool {
		return key.Namespace == namespace && key != except && o.Managed && !o.Placeholders
	})
	v.keeper.mu.Lock()
	defer v.keeper.mu.Unlock()
	for key, c := range copies {
		r := v.keeper.declarations[namespace][key].find(v.outpost)
		if r == nil || !r.writesOn(v.view.Connection) || !r.knowsNeedsOf(c.Revision) {
			return false
		}
	}
	return true
}

func (v visit) remove(ctx context.Context, namespace string, l leftover, inUse bool) (done bool, err error) {
	if found, _ := l.shelf.get(l.name); inUse && !found.spared {
		return false, nil
	}
	k, at := v.keeper, address{namespace, l.ref}
	k.mu.Lock()
	_, idle := l.bay.idle[l.name]
	if idle {
		l.bay.removing = l.name // A new need must not take the object for present meanwhile.
	}
	k.mu.Unlock()
	if !idle {
		return true, nil
	}
	defer func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		l.bay.removing = ""
	}()

	found, version, err := v.look(ctx, l.resource, at)
	switch {
	case err != nil:
		return false, err
	case !v.removable(l.kind, found) || !v.mayWrite(namespace):
		return true, nil
	case found.spared:
		err = v.unmark(ctx, l.resource, at, version)
	default:
		if err = v.delete(ctx, l.resource, at, found.uid, version); err == nil {
			l.shelf.forget(l.name, found.uid)
			klog.FromContext(ctx).Info("Deleted a dependency that nothing needs", "namespace", namespace, "object", l.String())
		}
	}
	return err == nil, err
}
